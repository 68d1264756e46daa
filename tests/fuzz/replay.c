/* Runs a target on the files that are named, so that seeds and past findings are a test in builds without libFuzzer. */
#include "fuzz.h"

#include <sys/stat.h>

int main(int argc, char **argv)
{
    CHECK(argc > 1);
    for (int i = 1; i < argc; i++) {
        struct stat info;
        FILE *file = fopen(argv[i], "rb");
        CHECK(file && fstat(fileno(file), &info) == 0);
        size_t size = (size_t)info.st_size;
        uint8_t *data = malloc(size ? size : 1);
        CHECK(data && fread(data, 1, size, file) == size);
        fclose(file);
        fprintf(stderr, "%s\n", argv[i]);
        LLVMFuzzerTestOneInput(data, size);
        free(data);
    }
    return 0;
}
