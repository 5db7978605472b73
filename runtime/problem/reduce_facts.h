/* The facts of a reduction, once its axes are merged (reduce_axes.h). */
#ifndef TW_PROBLEM_REDUCE_FACTS_H
#define TW_PROBLEM_REDUCE_FACTS_H

/* clang-format off */
#define TW_REDUCE_FACTS(X) \
    X(KEPT_AXES) X(REDUCED_AXES) /* At least 1 each. */ \
    X(REDUCED_ITEMS)  /* Elements that go into one output. */ \
    X(REDUCED_RUN)    /* Of those, how many lie side by side. */ \
    X(REDUCED_RUNS)   /* How many such runs there are. */ \
    X(REDUCED_VECTOR) /* What divides that run and every other stride. */ \
    X(KEPT_RUN)       /* Outputs whose elements lie side by side. */ \
    X(KEPT_VECTOR)    /* What divides that run and every other stride. */ \
    X(GROUPED_VECTOR) /* The same, if few or odd columns may be taken several rows at a time. */ \
    X(PACKED_RUN)     /* The reduced run, if those of neighbouring outputs lie end to end; else 0. */
/* clang-format on */

#endif
