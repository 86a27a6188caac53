/* Projects a tile onto the mosaic's grid, and counts the pixels that land on it. */
#include "tile.h"

static int project(const struct tile *from, int shift, struct tile *to) {
    int landed = 0;
    for (int x = 0; x < WIDTH; x++) {
        int source = x - shift;
        int is_inside = source >= 0 && source < WIDTH;
        to->pixel[x] = is_inside ? from->pixel[source] : 0;
        landed += is_inside;
    }
    return landed;
}

int main(void) {
    struct tile from = nondet_tile(), to;
    int shift = nondet_int();
    __CPROVER_assume(shift >= -WIDTH && shift <= WIDTH);
    int landed = project(&from, shift, &to);
    /* @Mandatory */
    __CPROVER_assert(landed == WIDTH - (shift < 0 ? -shift : shift), "overlap-is-kept");
    return 0;
}
