/* Each rank projects its tiles, and then all add up their counts, as MPI_Allreduce does. */
#define RANKS 3

chan up = [RANKS] of { byte };
chan down = [0] of { byte };
byte finished;

active [RANKS] proctype rank() {
    byte total;
    up ! 1;
    down ? total;
    assert(total == RANKS);
    finished++
}

active proctype reducer() {
    byte i, count, sum;
    for (i : 1 .. RANKS) { up ? count; sum = sum + count }
    for (i : 1 .. RANKS) { down ! sum }
}

/* @Mandatory */
ltl all_finish { <> (finished == RANKS) }
