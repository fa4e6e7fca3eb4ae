#include "tests/unit/job_text.h"

#include "core/job/settings_output.h"

frl_settings frl_job_text_settings(const char *text) {
    frl_settings settings;
    frl_error error;
    FRL_ASSERT_OK(frl_job_parse("job.yaml", text, strlen(text), &settings, &error), error);
    return settings;
}

void frl_assert_same_settings(frl_settings first, frl_settings second) {
    frl_buffer texts[2] = {{0}};
    frl_error error;
    FRL_ASSERT_OK(frl_settings_write_yaml(&first, NULL, 0, &texts[0], &error), error);
    FRL_ASSERT_OK(frl_settings_write_yaml(&second, NULL, 0, &texts[1], &error), error);
    ck_assert_str_eq(texts[0].data, texts[1].data);
    frl_buffer_free(&texts[0]);
    frl_buffer_free(&texts[1]);
}

void frl_assert_reads_back(const frl_settings *settings) {
    frl_buffer text = {0};
    frl_error error;
    frl_library_version library = {"mujoco", "3.10"};
    FRL_ASSERT_OK(frl_settings_write_yaml(settings, &library, 1, &text, &error), error);
    ck_assert(strstr(text.data, "format_version: 1\n") && strstr(text.data, "\n  mujoco: \"3.10\"\n"));
    frl_settings again;
    FRL_ASSERT_OK(frl_job_parse("resolved", text.data, text.size, &again, &error), error);
    ck_assert_mem_eq(&again, settings, sizeof again);
    frl_buffer_free(&text);
}

void frl_assert_jobs_refused(const char *const cases[][2], size_t count) {
    for (size_t i = 0; i < count; i++) {
        frl_settings settings;
        frl_error error;
        bool accepted = frl_job_parse("job.yaml", cases[i][0], strlen(cases[i][0]), &settings, &error);
        ck_assert_msg(!accepted, "accepted, in place of \"%s\"", cases[i][1]);
        FRL_ASSERT_FAILS(accepted, error, FRL_BAD_INPUT, cases[i][1]);
    }
}
