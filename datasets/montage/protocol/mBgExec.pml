/* Each rank rectifies its tiles into its buffer, and then the buffers are added up. */
#define RANKS 3

chan ready = [RANKS] of { byte };
byte buffer[RANKS];

active [RANKS] proctype rank() {
    /* The bug: it says that it is ready before it has filled its buffer. Swap these two lines to mend it. */
    ready ! _pid;
    buffer[_pid] = 1;
}

active proctype reducer() {
    byte i, from;
    for (i : 1 .. RANKS) { ready ? from; assert(buffer[from] != 0) }
}
