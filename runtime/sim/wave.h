/* What the scheduler offers to the models of instructions. */
#ifndef TW_SIM_WAVE_H
#define TW_SIM_WAVE_H

#include <stdint.h>

/* One that all lanes of a wave execute together. */
typedef struct tw_sim_instruction {
    const char *divergence; /* The message if some lanes do not. */
    void (*run)(void *const *operands_of_lanes);
} tw_sim_instruction;

/* Waits for the rest of the wave, and returns once the instruction has run. */
void tw_sim_execute(const tw_sim_instruction *instruction, void *operands);

enum { TW_SIM_MOST_COPIES = 512 };

/* The asynchronous copies that a thread has started and not yet waited for, oldest first. */
typedef struct tw_sim_copies {
    int count, open_group;
    struct tw_sim_copy {
        void *to;
        uint32_t words[4];
        int bytes, group;
    } pending[TW_SIM_MOST_COPIES];
} tw_sim_copies;

tw_sim_copies *tw_sim_own_copies(void);

#endif
