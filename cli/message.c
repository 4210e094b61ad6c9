/* SPDX-License-Identifier: MIT */
/* Everything that goes to standard error about a failure. */
#include <stdarg.h>
#include <string.h>

#include "cli/cli.h"
#include "util/text.h"

WG_PRINTF(2, 0)
static void print_line(const char *prefix, const char *format, va_list arguments)
{
    char text[2048];
    vsnprintf(text, sizeof text, format, arguments);
    fflush(stdout); /* keeps the order where both go to one place */
    fprintf(stderr, "%-10s%s\n", prefix, wg_text_clean(text));
    fflush(stderr); /* buffered on Windows */
}

void complain(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_line("whichgpu:", format, arguments);
    va_end(arguments);
}

void suggest(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_line("", format, arguments);
    va_end(arguments);
}

static int exit_code_of(whichgpu_status status)
{
    switch (status) {
    case WHICHGPU_NO_MATCH:
    case WHICHGPU_BUSY:
        return EXIT_NOTHING;
    case WHICHGPU_INVALID:
        return EXIT_USAGE;
    default:
        return EXIT_DRIVER;
    }
}

int fail(const whichgpu_error *error)
{
    complain("%s", error->message);
    return exit_code_of(error->status);
}

const char *fix_text(const whichgpu_problem *problem, char text[VALUE_SIZE])
{
    /* The library's own advice is for every caller, and so names no option. */
    static const char *const hints[][2] = {
        {"gpu_failed_soak", " `whichgpu measure GPU --soak DURATION` runs one."},
        {"still_broken", " --soak sets the length."},
        {"no_answer", " --timeout sets the time allowed."},
        {"host_silent", " --timeout sets the time allowed."},
        {"too_few_gpus", " Only CUDA GPUs count, unless --for names another API."},
        {"exclusive", " `whichgpu run --wait` joins the queue."},
    };
    const char *hint = "";
    for (size_t i = 0; i < WG_LENGTH(hints); i++) {
        if (strcmp(problem->name, hints[i][0]) == 0 && !strstr(problem->fix, "--"))
            hint = hints[i][1];
    }
    snprintf(text, VALUE_SIZE, "%s%s", problem->fix, hint);
    return text;
}

const char *cause_text(const whichgpu_machine *machine, size_t position, char text[VALUE_SIZE])
{
    const char *cause = whichgpu_machine_problem(machine, position)->cause;
    const char *host = is_fleet(machine) ? whichgpu_machine_problem_host(machine, position) : NULL;
    if (!host || (strncmp(cause, host, strlen(host)) == 0 && cause[strlen(host)] == ' '))
        return cause;
    snprintf(text, VALUE_SIZE, "%s: %s", host, cause);
    return wg_text_clean(text); /* the cut may have split a character */
}

/* A fix that several hosts in a row need is given once, after the last. */
static bool shares_fix_with_next(const whichgpu_machine *machine, size_t position)
{
    const whichgpu_problem *next = whichgpu_machine_problem(machine, position + 1);
    return is_fleet(machine) && next && next->severity != WHICHGPU_NOTE &&
           strcmp(next->fix, whichgpu_machine_problem(machine, position)->fix) == 0;
}

/* Returns whether the message repeats one of the problems. */
static bool print_problems(const whichgpu_machine *machine, const char *message, int *status)
{
    const whichgpu_problem *problem;
    bool is_repeat = false;
    for (size_t i = 0; machine && (problem = whichgpu_machine_problem(machine, i)); i++) {
        if (problem->severity == WHICHGPU_NOTE)
            continue;
        complain("%s", cause_text(machine, i, (char[VALUE_SIZE]){0}));
        if (!shares_fix_with_next(machine, i))
            suggest("%s", fix_text(problem, (char[VALUE_SIZE]){0}));
        is_repeat |= strstr(message, problem->cause) != NULL;
        if (problem->severity == WHICHGPU_FAILURE)
            *status = EXIT_DRIVER;
    }
    return is_repeat;
}

int report_problems(const whichgpu_machine *machine)
{
    int status = EXIT_ANSWERED;
    print_problems(machine, "", &status);
    return status;
}

int fail_on(const whichgpu_machine *machine, const whichgpu_error *error)
{
    int status = EXIT_ANSWERED;
    return print_problems(machine, error->message, &status) ? exit_code_of(error->status)
                                                            : fail(error);
}
