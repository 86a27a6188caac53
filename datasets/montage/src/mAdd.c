/* Blends two overlapping tiles. goals/blend.smt2 shows that a blend lies between its two pixels. */
#include "tile.h"

static void blend(const struct tile *left, const struct tile *right, struct tile *mosaic) {
    for (int x = 0; x < WIDTH; x++)
        mosaic->pixel[x] = (left->pixel[x] * (WIDTH - x) + right->pixel[x] * x) / WIDTH;
}

int main(void) {
    struct tile left = nondet_tile(), right = nondet_tile(), mosaic;
    blend(&left, &right, &mosaic);
    return 0;
}
