#include "backends/backends.h"
#include "client/cli/display/terminal.h"
#include "client/cli/env_report.h"
#include "client/cli/job_report.h"
#include "client/cli/policy_source.h"
#include "client/cli/render/film.h"
#include "client/interpreter/interpreter.h"
#include "core/base/file.h"

#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>

enum { DEFAULT_MAX_STEPS = 1000, MIN_SIDE = 16, MAX_SIDE = 4096 };

static const frl_studio *studio; // set inside Python
static frl_env_control control;

void frl_render_use_studio(const frl_studio *given) {
    studio = given;
}

typedef struct {
    const frl_cli *cli;
    const frl_policy *policy;
    frl_policy_env_source source;
    char out[FRL_MAX_PATH_BYTES];
    frl_film film;
    frl_evaluation result;
} production;

static bool choose_file(production *p, frl_error *error) {
    const char *out = p->cli->options.out;
    const char *dot = out ? strrchr(out, '.') : NULL;
    if (!dot || (strcasecmp(dot, ".mp4") != 0 && strcasecmp(dot, ".gif") != 0))
        return frl_fail(error, FRL_BAD_INPUT, "render needs --out FILE.mp4 or --out FILE.gif");
    p->film.video.format = strcasecmp(dot, ".gif") == 0 ? "gif" : "mp4";
    struct stat status;
    return frl_path_absolute(out, p->out, error) &&
           (stat(p->out, &status) != 0 || S_ISREG(status.st_mode) ||
            frl_fail(error, FRL_BAD_INPUT, "%s is not a plain file; give another --out", out));
}

static bool choose_size(const char *size, frl_video *video, frl_error *error) {
    if (!size)
        return true;
    char *rest = NULL;
    long width = strtol(size, &rest, 10);
    long height = *rest == 'x' || *rest == 'X' ? strtol(rest + 1, &rest, 10) : 0;
    if (*rest || FRL_MIN(width, height) < MIN_SIDE || FRL_MAX(width, height) > MAX_SIDE)
        return frl_fail(error, FRL_BAD_INPUT,
                        "--size must be WIDTHxHEIGHT, each from %d to %d, such as 640x480", MIN_SIDE,
                        MAX_SIDE);
    if (strcmp(video->format, "mp4") == 0 && (width % 2 || height % 2))
        return frl_fail(error, FRL_BAD_INPUT, "an MP4's width and height must be even; try --size %ldx%ld",
                        FRL_ROUND_UP(width, 2), FRL_ROUND_UP(height, 2));
    video->width = (int)width;
    video->height = (int)height;
    return true;
}

// Outside Python this starts the program again inside it.
static bool prepare_studio(production *p, frl_error *error) {
    const frl_settings *job = &p->source.settings;
    frl_env_kind kind = frl_env_kind_of(job->env);
    if (kind == FRL_ENV_PLUGIN)
        return frl_fail(
            error, FRL_BAD_INPUT,
            "%s cannot be drawn, as a plug-in gives no pictures; name a task file or a Python env "
            "with the same spaces with --env",
            p->source.name.text);
    const frl_env_type *built_in =
        kind == FRL_ENV_BUILT_IN ? frl_env_find(frl_builtin_envs(), job->env, error) : NULL;
    if (kind == FRL_ENV_BUILT_IN && !built_in)
        return false;
    bool mujoco = kind == FRL_ENV_TASK || (built_in && built_in->simulator);
    if (p->film.camera && !mujoco)
        return frl_fail(error, FRL_BAD_INPUT,
                        "--camera is for task files and the built-in MuJoCo envs, and %s draws itself",
                        p->source.name.text);
    if (!studio)
        return frl_exec_python_module(&(frl_interpreter){job->python, job->python_path, job->working_dir},
                                      p->cli->argv, "_render", "", error);
    p->film.studio = studio;
    return studio->prepare(mujoco ? NULL : job->env, error);
}

static bool film_episodes(void *context, int descriptor, frl_error *error) {
    production *p = context;
    const frl_cli_options *options = &p->cli->options;
    p->film.video.descriptor = descriptor;
    frl_cli_env env;
    if (!frl_cli_load_env(p->cli, &p->source, &env, error))
        return false;
    frl_evaluation_config config = {.env = frl_film_wrap(&p->film, env.type),
                                    .seed = (uint64_t)options->seed,
                                    .episodes = options->episodes ? (int)options->episodes : 1,
                                    .max_steps =
                                        options->max_steps ? (int)options->max_steps : DEFAULT_MAX_STEPS,
                                    .control = &control};
    bool played = frl_evaluate(&config, p->policy, frl_cpu_backend(), &p->result, error);
    frl_cli_unload_env(&env);
    frl_error ignored;
    return studio->finish(played ? error : &ignored) && played;
}

static volatile sig_atomic_t caught_signal;

static void stop_filming(int number) {
    caught_signal = number;
    atomic_store(&control.stop, true);
}

// A signal ends the client only once the unfinished file is gone. A second one does not wait for that.
static bool write_video(production *p, frl_error *error) {
    static const int SIGNALS[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < FRL_COUNT(SIGNALS); i++) {
        struct sigaction earlier;
        if (sigaction(SIGNALS[i], NULL, &earlier) == 0 && earlier.sa_handler != SIG_IGN)
            sigaction(
                SIGNALS[i],
                &(struct sigaction){.sa_handler = stop_filming, .sa_flags = (int)(SA_RESETHAND | SA_RESTART)},
                NULL);
    }
    bool written = frl_file_replace_with(p->out, film_episodes, p, error);
    if (caught_signal)
        raise(caught_signal);
    return written;
}

static bool report(const production *p, frl_error *error) {
    const frl_film *film = &p->film;
    const frl_video *video = &film->video;
    double seconds = (double)film->frames / video->frames_per_second;
    if (p->cli->options.json) {
        json_t *result =
            json_pack("{s:o, s:I, s:f, s:f, s:i, s:i, s:s}", "path", frl_json_text(p->out), "frames",
                      (json_int_t)film->frames, "frames_per_second", video->frames_per_second, "seconds",
                      seconds, "width", video->width, "height", video->height, "renderer", film->renderer);
        json_object_update_new(result, frl_scores_to_json(&p->result));
        return frl_output_json(result, error);
    }
    frl_table table = {.alignments = "ll"};
    frl_table_add_fact(&table, "video", "%s", p->cli->options.out);
    frl_table_add_fact(&table, "frames", "%" PRId64 " of %dx%d, over %.1f s", film->frames, video->width,
                       video->height, seconds);
    frl_table_add_fact(
        &table, "renderer", "%s%s", film->renderer,
        strcmp(film->renderer, "rays") ? "" : "; OpenGL (Debian's libosmesa6) gives a better picture");
    frl_table_add_fact(&table, "policy", "%s, on %s", frl_policy_algo(p->policy), p->source.name.text);
    frl_add_evaluation_rows(&p->result, "", &table);
    return frl_output_table(&table, error);
}

static bool run(frl_cli *cli, frl_error *error) {
    production p = {.cli = cli,
                    .film = {.camera = cli->options.camera, .show_progress = frl_terminal_of(stderr).live}};
    if (!choose_file(&p, error) || !choose_size(cli->options.size, &p.film.video, error))
        return false;
    frl_backends_init();
    frl_policy *policy = frl_cli_load_policy(cli->operand, "render", error);
    if (!policy)
        return false;
    p.policy = policy;
    bool rendered = frl_cli_find_policy_env(cli, policy, &p.source, error) && prepare_studio(&p, error) &&
                    write_video(&p, error) && report(&p, error);
    frl_policy_env_source_free(&p.source);
    frl_policy_destroy(policy);
    return rendered;
}

static const frl_flag flags[] = {
    {"--out", "FILE", FRL_FLAG_TEXT, FRL_OPTION(out), "the video to write: FILE.mp4 or FILE.gif", 0, 0},
    FRL_POLICY_ENV_FLAGS,
    {"--episodes", "N", FRL_FLAG_INTEGER, FRL_OPTION(episodes), "how many to show; by default 1", 1,
     FRL_MAX_REPEATS},
    {"--seed", "S", FRL_FLAG_INTEGER, FRL_OPTION(seed), "the source of their random streams; by default 0", 0,
     FRL_MAX_SEED},
    {"--max-steps", "N", FRL_FLAG_INTEGER, FRL_OPTION(max_steps), "the cap on an episode; by default 1000", 1,
     INT32_MAX},
    {"--size", "WxH", FRL_FLAG_TEXT, FRL_OPTION(size), "in pixels; by default 640x480, or what the env draws",
     0, 0},
    {"--camera", "NAME", FRL_FLAG_TEXT, FRL_OPTION(camera),
     "one of a MuJoCo model's; by default the robot is followed", 0, 0},
};

const frl_cli_command frl_render_command = {
    .name = "render",
    .operand = "POLICY",
    .summary = "Film a policy's episodes, in real time",
    .details =
        "POLICY is a policy file or a run directory, and the episodes are those that eval plays. No daemon,\n"
        "display or GPU is needed, but a Python with the av package is: $FASTRL_PYTHON, or else python3.",
    .flags = flags,
    .flag_count = FRL_COUNT(flags),
    .run = run,
};
