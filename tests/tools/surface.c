/* Lists what the library offers by name. Of the lines "option NAME takes VALUE" on standard input it repeats those
 * that hold, so that a wider range or a new spelling hides no old value. */
#include <nvtranscode/nvtranscode.h>

#include <stdio.h>
#include <string.h>

static void list_option(const nvt_option *option)
{
    static const struct {
        unsigned flag;
        const char *name;
    } uses[] = {{NVT_OPTION_ENCODER, "for encoders"},
                {NVT_OPTION_JOB, "for jobs"},
                {NVT_OPTION_LIVE, "live"},
                {NVT_OPTION_SWITCH, "a switch"}};
    printf("option %s has the default '%s'\n", option->name, option->initial);
    for (size_t i = 0; i < sizeof uses / sizeof uses[0]; i++)
        if (option->flags & uses[i].flag)
            printf("option %s is %s\n", option->name, uses[i].name);
    if (!(option->flags & NVT_OPTION_STREAM))
        printf("option %s is for presets\n", option->name);
}

static void try_values(void)
{
    nvt_config *config = nvt_config_create();
    for (char line[512], name[128], value[256]; fgets(line, sizeof line, stdin);)
        if (sscanf(line, "option %127s takes %255[^\n]", name, value) == 2 &&
            nvt_config_set(config, name, value, NULL) == NVT_OK)
            fputs(line, stdout);
    nvt_config_destroy(&config);
}

int main(void)
{
    for (size_t i = 0; nvt_option_at(i); i++)
        list_option(nvt_option_at(i));
    for (size_t i = 0; nvt_preset_at(i); i++)
        printf("preset %s\n", nvt_preset_at(i)->name);
    for (size_t i = 0; nvt_capability_at(i); i++)
        printf("capability %s\n", nvt_capability_at(i));
    for (int status = -100; status < 100; status++)
        if (strcmp(nvt_status_name(status), "unknown") != 0)
            printf("status %d %s\n", status, nvt_status_name(status));
    try_values();
    return 0;
}
