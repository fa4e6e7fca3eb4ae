// link: frl_server
// labels: threaded
#include "server/uploads.h"
#include "tests/unit/scratch.h"

#include <stdio.h>

static uv_loop_t loop;
static frl_uploads uploads;
static frl_error error;
static char last_id[FRL_MAX_NAME_BYTES];
static int pieces_written;

static void on_written(void *context, const char *id, uint64_t received_bytes, const frl_error *failure) {
    (void)context, (void)received_bytes;
    ck_assert_ptr_null(failure);
    snprintf(last_id, sizeof last_id, "%s", id);
    pieces_written++;
}

static void open_uploads(double idle_seconds) {
    uv_loop_init(&loop);
    uploads = (frl_uploads){.loop = &loop, .idle_seconds = idle_seconds};
    FRL_ASSERT_OK(frl_uploads_open(&uploads, frl_test_path("uploads"), &error), error);
}

static void close_uploads(void) {
    frl_uploads_close(&uploads);
    uv_run(&loop, UV_RUN_DEFAULT);
    ck_assert_int_eq(uv_loop_close(&loop), 0);
    ck_assert_int_eq(frl_scratch_count("uploads"), 0);
}

static bool send_byte(const char *id, uint64_t offset, uint64_t file_bytes) {
    frl_upload_piece piece = {id, file_bytes, offset, "x", 1, .written = on_written};
    return frl_uploads_write(&uploads, piece, &error);
}

static void await_piece(void) {
    for (int before = pieces_written; pieces_written == before;)
        uv_run(&loop, UV_RUN_ONCE);
}

START_TEST(idle_uploads_go_and_a_held_one_stays) {
    open_uploads(0.01);
    FRL_ASSERT_OK(send_byte("", 0, 1), error);
    await_piece();
    frl_upload_file *held = frl_uploads_hold(&uploads, last_id, &error);
    FRL_ASSERT_OK(held, error);
    for (uint64_t file_bytes = 1; file_bytes <= 2; file_bytes++) { // a complete one, and a begun one
        FRL_ASSERT_OK(send_byte("", 0, file_bytes), error);
        await_piece();
    }
    while (frl_scratch_count("uploads") > 1)
        uv_run(&loop, UV_RUN_ONCE);
    FRL_ASSERT_FAILS(send_byte(last_id, 1, 2), error, FRL_NOT_FOUND, "send it again");
    ck_assert_int_eq(uploads.count, 1);

    frl_upload_release(held);
    uv_run(&loop, UV_RUN_DEFAULT);
    ck_assert_int_eq(frl_scratch_count("uploads"), 0);
    close_uploads();
}
END_TEST

START_TEST(an_upload_takes_one_piece_at_a_time_and_can_go_meanwhile) {
    open_uploads(1000);
    FRL_ASSERT_OK(send_byte("", 0, 3), error);
    await_piece();
    FRL_ASSERT_OK(send_byte(last_id, 1, 3), error);
    FRL_ASSERT_FAILS(send_byte(last_id, 2, 3), error, FRL_BAD_INPUT, "still being written");
    FRL_ASSERT_OK(frl_uploads_discard(&uploads, last_id, &error), error);
    await_piece();
    close_uploads();
    FRL_ASSERT_FAILS(send_byte("", 0, 1), error, FRL_UNAVAILABLE, "shutting down");
}
END_TEST

START_TEST(their_number_is_limited) {
    open_uploads(1000);
    for (int i = 0; i < FRL_MAX_UPLOADS; i++)
        FRL_ASSERT_OK(send_byte("", 0, 1), error);
    FRL_ASSERT_FAILS(send_byte("", 0, 1), error, FRL_NO_MEMORY, "which is its limit");
    close_uploads();
}
END_TEST

Suite *frl_test_suite(void) {
    return FRL_SUITE("uploads", idle_uploads_go_and_a_held_one_stays,
                     an_upload_takes_one_piece_at_a_time_and_can_go_meanwhile, their_number_is_limited);
}
