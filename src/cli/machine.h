/** @file
 *  The commands that show the machine. argv[0] is the command's name; each returns the exit code. */
#ifndef CLI_MACHINE_H
#define CLI_MACHINE_H

int cli_devices(int argc, char **argv);
int cli_status(int argc, char **argv);

#endif
