// `init_from`: what a job takes from a policy, and which policies it refuses.
#include "core/policy/layout.h"
#include "tests/unit/resumable.h"

static frl_error error;

// As it comes out of a file.
static frl_policy *trained_policy(const tiny_job *job, resumable *r) {
    frl_buffer file = {0};
    resumable_open(r, job);
    resumable_finish(r);
    FRL_ASSERT_OK(frl_policy_encode(frl_trainer_policy(r->s.trainer), &file, &error), error);
    frl_policy *policy = frl_policy_decode(file.data, file.size, &error);
    FRL_ASSERT_OK(policy, error);
    frl_buffer_free(&file);
    return policy;
}

static void start_from(resumable *r, tiny_job *job, const frl_policy *policy) {
    ck_assert(tiny_job_offer(job, "seed=77"));
    strcpy(job->settings.init_from, "policy.safetensors");
    resumable_open(r, job);
    ck_assert_msg(frl_trainer_warm_start(r->s.trainer, policy, &error), "%s: %s", tiny_job_describe(job),
                  error.message);
}

static void assert_targets_are_copies(const frl_trainer *trainer) {
    static float copy[8192], source[FRL_COUNT(copy)];
    const frl_graph *g = trainer->learner.graph;
    for (int id = 1; id < g->state_count; id++) {
        if (g->states[id].fill.kind != FRL_FILL_COPY)
            continue;
        ck_assert_uint_le(frl_state_items(&g->states[id]), FRL_COUNT(copy));
        frl_download(trainer->session, (frl_state){id}, copy);
        frl_download(trainer->session, g->states[id].fill.source, source);
        ck_assert(memcmp(copy, source, frl_state_items(&g->states[id]) * sizeof(float)) == 0);
    }
}

// Only the critics have numbers to normalise, so the policy brings no statistics.
START_TEST(an_image_may_be_all_that_a_normalised_policy_sees) {
    tiny_job job;
    resumable first;
    resumable second;
    tiny_job_begin(&job, frl_algorithm_find("sac"), FRL_ACTION_BOX);
    job.critic_only = true;
    tiny_job_add_images(&job, true);
    ck_assert(tiny_job_offer(&job, "normalize=true"));
    frl_policy *policy = trained_policy(&job, &first);
    start_from(&second, &job, policy);
    resumable_assert_same_policy(&first, &second, &job);
    resumable_finish(&second);
    frl_policy_destroy(policy);
    resumable_close(&first);
    resumable_close(&second);
}

START_TEST(every_algorithm_starts_as_its_policy_ended) {
    const frl_algorithm *algorithm = NULL;
    for (int i = 0; (algorithm = frl_algorithm_at(i)); i++)
        for (int seed = 0; seed < 2; seed++) {
            tiny_job job;
            resumable first;
            resumable second;
            tiny_job_begin(&job, algorithm, seed ? FRL_ACTION_BOX : 1 + i % 3);
            tiny_job_vary(&job, seed);
            frl_policy *policy = trained_policy(&job, &first);
            start_from(&second, &job, policy);
            resumable_assert_same_policy(&first, &second, &job);
            assert_targets_are_copies(second.s.trainer);
            ck_assert_int_eq(frl_trainer_order(second.s.trainer, 0).random_steps, 0);
            resumable_finish(&second);
            frl_policy_destroy(policy);
            resumable_close(&first);
            resumable_close(&second);
        }
}
END_TEST

START_TEST(during_the_warm_up_only_the_critics_learn) {
    static const char *const algos[] = {"sac", "td3", "tqc", "redq"};
    frl_run_dir *run = resumable_run_dir();
    for (size_t i = 0; i < FRL_COUNT(algos); i++) {
        tiny_job job;
        resumable first;
        resumable second;
        tiny_job_begin(&job, frl_algorithm_find(algos[i]), FRL_ACTION_BOX);
        ck_assert(tiny_job_offer(&job, "learning_starts=24"));
        frl_policy *policy = trained_policy(&job, &first);
        start_from(&second, &job, policy);
        for (int round = 0; round < 2; round++) {
            FRL_ASSERT_OK(resumable_advance(&second), second.s.error);
            resumable_renew(&second, &job, run);
        }
        ck_assert_int_eq(second.s.trainer->updates, 24 / 2);
        resumable_assert_same_policy(&first, &second, &job);
        resumable_finish(&second);
        ck_assert(memcmp(frl_policy_weights(policy), frl_policy_weights(frl_trainer_policy(second.s.trainer)),
                         frl_policy_weight_count(policy) * sizeof(float)) != 0);
        frl_policy_destroy(policy);
        resumable_close(&first);
        resumable_close(&second);
    }
    FRL_ASSERT_OK(frl_run_dir_close(run, &error), error);
}
END_TEST

static script_outcome near_1000(int age, int64_t step, float action) {
    (void)age, (void)action;
    return (script_outcome){1000 + (float)(step % 3), 1, 0};
}

static float first_of(const resumable *r, const char *state) {
    float values[SCRIPT_OBSERVATIONS];
    scripted_read(&r->s, state, 1, values);
    return values[0];
}

START_TEST(statistics_are_not_swamped_and_still_adapt) {
    static const char *const algos[] = {"ppo", "sac"};
    for (size_t i = 0; i < FRL_COUNT(algos); i++) {
        tiny_job job;
        resumable first;
        resumable second;
        tiny_job_begin(&job, frl_algorithm_find(algos[i]), FRL_ACTION_BOX);
        ck_assert(tiny_job_offer(&job, "normalize=true"));
        frl_policy *policy = trained_policy(&job, &first);
        start_from(&second, &job, policy);

        frl_normalizer_publish(&second.s.trainer->learner.normalizer, second.s.trainer->session);
        ck_assert_float_eq(first_of(&second, "observation.std"), first_of(&first, "observation.std"));
        scripted_train(&second.s, near_1000);
        double seen = i == 0 ? 1024 + 36 : 36;
        double moved = first_of(&second, "observation.mean") - first_of(&first, "observation.mean");
        ck_assert_double_eq_tol(moved, 1000 * seen / (100000 + seen), 0.02);
        frl_policy_destroy(policy);
        resumable_close(&first);
        resumable_close(&second);
    }
}
END_TEST

START_TEST(a_policy_must_act_as_the_jobs_own_would) {
    const struct {
        const char *from, *to, *change, *refusal;
    } cases[] = {
        {"bc", "ppo", "activation_fn=tanh", NULL},
        {"sac", "tqc", "max_episode_steps=7", NULL},
        {"cql", "sac", "net_arch={pi: [9, 7], qf: [3]}", NULL},
        {"ddpg", "td3", "noise_type=normal", NULL},
        {"sac", "sac", "frame_stack=2", "trained with frame_stack 1, and this job has 2; set it to 1"},
        {"sac", "sac", "action_repeat=3", "action_repeat 1"},
        {"sac", "sac", "action_bounds=[-0.5, 0.5]", "dimension 0 is [-1, 2] in the policy and [-0.5, 0.5]"},
        {"sac", "sac", "normalize=true", "without normalised observations; set normalize to false"},
        {"sac", "sac", "net_arch=[9, 8]",
         "\"actor.1.weight\" is 7 x 9 in the sac policy and 8 x 9 in this job"},
        {"sac", "sac", "net_arch=[9, 7, 6]", "has \"actor.3.weight\", which the sac policy lacks"},
        {"sac", "sac", "activation_fn=tanh", "uses relu where this job's uses tanh"},
        {"ppo", "td3", "activation_fn=tanh", "policy has \"log_std\", which this job's network lacks"},
        {"ppo", "dqn", "seed=1",
         "has continuous actions of size 3, and Script takes discrete ones of size 1"},
    };
    for (size_t i = 0; i < FRL_COUNT(cases); i++) {
        tiny_job job;
        resumable r;
        tiny_job_begin(&job, frl_algorithm_find(cases[i].from), FRL_ACTION_BOX);
        if (!cases[i].refusal && strstr(cases[i].change, "activation_fn"))
            ck_assert(tiny_job_offer(&job, cases[i].change));
        resumable_open(&r, &job);
        const frl_policy *policy = frl_trainer_policy(r.s.trainer);
        tiny_job_begin(&job, frl_algorithm_find(cases[i].to), FRL_ACTION_BOX);
        ck_assert(tiny_job_offer(&job, cases[i].change));
        frl_spaces spaces = tiny_job_spaces(&job);
        if (cases[i].refusal) {
            FRL_ASSERT_FAILS(frl_job_check_warm_start(&job.settings, &spaces, policy, &error), error,
                             FRL_BAD_INPUT, cases[i].refusal);
        } else {
            FRL_ASSERT_OK(frl_job_check_warm_start(&job.settings, &spaces, policy, &error), error);
            spaces.observation_size++;
            FRL_ASSERT_FAILS(frl_job_check_warm_start(&job.settings, &spaces, policy, &error), error,
                             FRL_BAD_INPUT, "observes 4 numbers, and Script gives 5");
        }
        resumable_close(&r);
    }
}
END_TEST

// Two named vectors, and some critic-only numbers.
static frl_spaces laid_out(const tiny_job *job, const char *first, int first_size, const char *second,
                           int secrets, bool masked) {
    frl_spaces spaces = {.action = *job->actions};
    frl_observation_part part = {.size = first_size, .rank = -1};
    ck_assert(frl_spaces_add_part(&spaces, first, part, &error));
    part.size = SCRIPT_OBSERVATIONS - first_size;
    ck_assert(frl_spaces_add_part(&spaces, second, part, &error));
    part = (frl_observation_part){.size = secrets, .rank = -1, .critic_only = true};
    ck_assert(!secrets || frl_spaces_add_part(&spaces, "secret", part, &error));
    ck_assert(!masked || frl_spaces_add_mask(&spaces, &error));
    return spaces;
}

START_TEST(only_what_the_policy_reads_must_stay_in_place) {
    const struct {
        const char *first;
        int first_size;
        const char *second;
        int secrets;
        bool masked;
        const char *refusal;
    } cases[] = {
        {"height", 1, "speed", 0, true, NULL},
        {"altitude", 1, "speed", 5, true, NULL},
        {"speed", 3, "height", 2, true, "\"height\" starts at number 0 in the policy and at 3 in Script"},
        {"height", 1, "speed", 2, false, "trained with action masks, and Script has none"},
    };
    tiny_job job;
    scripted s;
    tiny_job_begin(&job, frl_algorithm_find("ppo"), FRL_ACTION_DISCRETE);
    ck_assert(tiny_job_offer(&job, "normalize=true"));
    scripted_open_with(&s, job.settings, laid_out(&job, "height", 1, "speed", 2, true));
    for (size_t i = 0; i < FRL_COUNT(cases); i++) {
        frl_spaces spaces = laid_out(&job, cases[i].first, cases[i].first_size, cases[i].second,
                                     cases[i].secrets, cases[i].masked);
        bool fits = frl_job_check_warm_start(&job.settings, &spaces, frl_trainer_policy(s.trainer), &error);
        if (cases[i].refusal)
            FRL_ASSERT_FAILS(fits, error, FRL_BAD_INPUT, cases[i].refusal);
        else
            FRL_ASSERT_OK(fits, error);
    }
    scripted_close(&s);
}
END_TEST

Suite *frl_test_suite(void) {
    return FRL_SUITE("warm_start", an_image_may_be_all_that_a_normalised_policy_sees,
                     every_algorithm_starts_as_its_policy_ended, during_the_warm_up_only_the_critics_learn,
                     statistics_are_not_swamped_and_still_adapt, a_policy_must_act_as_the_jobs_own_would,
                     only_what_the_policy_reads_must_stay_in_place);
}
