/* `mayfly image build`: hands the work to guest/image/build.py, run by the interpreter that it packs. */
#include "service/commands/commands.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char usage[] =
    "Usage: mayfly image build [FLAG...]\n"
    "\n"
    "Builds a guest image, for `mayfly serve --image FILE`.\n"
    "\n"
    "  --python PATH        an x86-64 CPython, 3.11 or later (default /usr/bin/python3)\n"
    "  --requirements FILE  the packages to install, as pip reads them (default: the default image's)\n"
    "  --preload MODULE     a further module to hold in a snapshot, such as sklearn.cluster; may be "
    "repeated\n"
    "  --output FILE        where to write the image (default mayfly-image.tar)\n";

static const struct option flags[] = {
    {"python", required_argument, NULL, 'p'}, {"requirements", required_argument, NULL, 0},
    {"preload", required_argument, NULL, 0},  {"output", required_argument, NULL, 0},
    {"help", no_argument, NULL, 'h'},         {0},
};

/* The builder reads the same flags, from `arguments`. */
static int run_builder(char *python, char **arguments, size_t count)
{
    struct error error;
    char builder[PATH_MAX];
    char library[PATH_MAX];
    char javascript[PATH_MAX];
    char program[PATH_MAX];
    if (command_find_file("builder/image/launch.py", builder, &error) &&
        command_find_file("mayfly-python.so", library, &error) && realpath("/proc/self/exe", program)) {
        char *argv[count + 12];
        char *start[] = {python, "-E", "-s", "-B", builder, "--mayfly", program, "--library", library};
        char **end = mempcpy(mempcpy(argv, start, sizeof start), arguments, count * sizeof *arguments);
        if (command_find_file("mayfly-javascript", javascript, &error)) {
            *end++ = "--javascript";
            *end++ = javascript;
        }
        *end = NULL;
        execvp(python, argv); // NOLINT(clang-analyzer-core.NonNullParamChecker): getopt gave it
        error_set(&error, "cannot run %s: %m. Name a CPython with --python", python);
    }
    fprintf(stderr, "mayfly image build: %s\n", error.message);
    return EXIT_FAILURE;
}

int command_image_build(int argc, char **argv)
{
    char *python = "/usr/bin/python3";
    for (int flag; (flag = getopt_long(argc, argv, "h", flags, NULL)) != -1;) {
        if (flag == 'p') {
            python = optarg;
        } else if (flag != 0) {
            fputs(usage, flag == 'h' ? stdout : stderr);
            return flag == 'h' ? EXIT_SUCCESS : EXIT_USAGE;
        }
    }
    if (optind < argc) {
        fprintf(stderr, "mayfly image build: unexpected argument %s\n\n%s", argv[optind], usage);
        return EXIT_USAGE;
    }
    return run_builder(python, argv + 1, (size_t)argc - 1);
}
