#ifndef CLI_RUN_H
#define CLI_RUN_H

/** nvtranscode run. The command takes this process's place, so it returns only if that did not start. */
int cli_run(int argc, char **argv);

#endif
