/** @file
 *  The ways to show a snapshot, all on stdout. */
#ifndef CLI_MACHINE_PRINT_H
#define CLI_MACHINE_PRINT_H

#include <nvtranscode/machine.h>

#include <stdio.h>

/** Ends with NULL. */
extern const char *const machine_codecs[];

/** 0 where it is not known. */
typedef int machine_capability_fn(const nvt_device *device, const char *codec, const char *key);
machine_capability_fn machine_capability, machine_cuda_capability;

void print_devices_text(const nvt_machine *machine);
void print_status_text(const nvt_machine *machine);
void print_devices_json(const nvt_machine *machine);
void print_status_json(const nvt_machine *machine);
void print_status_prometheus(const nvt_machine *machine);

/** The same as print_status_json(), to any file. The Python package uses it too. */
void write_status_json(FILE *file, const nvt_machine *machine);

#endif
