/** @file
 *  A test's view of the simulated driver; tests/simulator/README.md has the names. Call test_use_simulator() first. */
#ifndef TESTS_SUPPORT_SIM_H
#define TESTS_SUPPORT_SIM_H

#include <stdint.h>

/** A count, such as "calls.cuMemAlloc" or "machine.sessions". */
int64_t sim_count(const char *name);

/** Adds faults, written as in NVSIM_FAULT, whose calls count from now. */
void sim_inject(const char *faults);

#endif
