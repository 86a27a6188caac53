/* A strip of a tile, small enough for every value of every pixel to be checked. */
#define WIDTH 8

struct tile {
    unsigned char pixel[WIDTH];
};

/* These have no body, so cbmc takes every value that they could give. */
struct tile nondet_tile(void);
int nondet_int(void);
