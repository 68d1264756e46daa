/** @file
 *  The ways to show a snapshot, all on stdout. */
#ifndef CLI_MACHINE_PRINT_H
#define CLI_MACHINE_PRINT_H

#include <nvtranscode/machine.h>

/** Ends with NULL. */
extern const char *const machine_codecs[];

/** 0 where it is not known. */
int machine_capability(const nvt_device *device, const char *codec, const char *key);

void print_devices_text(const nvt_machine *machine);
void print_status_text(const nvt_machine *machine);
void print_devices_json(const nvt_machine *machine);
void print_status_json(const nvt_machine *machine);
void print_status_prometheus(const nvt_machine *machine);

#endif
