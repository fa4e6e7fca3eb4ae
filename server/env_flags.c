#include "server/env_flags.h"

#include "core/base/buffer.h"
#include "core/policy/atari_json.h"

#include <assert.h>

frl_child *frl_child_spawn_for_env(uv_loop_t *loop, const char *program, const char *const *arguments,
                                   const frl_settings *settings, const char *bundle_path,
                                   frl_child_handlers handlers, frl_error *error) {
    frl_atari_text atari = frl_atari_text_of(settings->transforms.atari);
    const char *const flags[][2] = {
        {"--env", settings->env},
        {"--env-kwargs", settings->env_kwargs},
        {"--atari-wrapper", atari.text},
        {"--bundle", frl_env_kind_of(settings->env) == FRL_ENV_TASK ? bundle_path : ""},
        {"--python", settings->python},
        {"--python-path", settings->python_path},
        {"--working-dir", settings->working_dir},
    };
    // Joined to its flag, a value cannot be taken for another flag.
    frl_buffer text = {0};
    for (size_t i = 0; i < FRL_COUNT(flags); i++) {
        if (flags[i][1][0]) {
            frl_buffer_printf(&text, "%s=%s", flags[i][0], flags[i][1]);
            frl_buffer_append(&text, "", 1);
        }
    }

    const char *words[FRL_MAX_CHILD_ARGUMENTS + 1] = {0};
    size_t count = 0;
    while (*arguments)
        words[count++] = *arguments++;
    assert(count + FRL_COUNT(flags) <= FRL_MAX_CHILD_ARGUMENTS);
    for (size_t at = 0; !text.failed && at < text.size; at += strlen(text.data + at) + 1)
        words[count++] = text.data + at;
    frl_child *child = NULL;
    if (text.failed)
        frl_error_set(error, FRL_NO_MEMORY, "no memory to start an actor");
    else
        child = frl_child_spawn(loop, program, words, handlers, error);
    frl_buffer_free(&text);
    return child;
}
