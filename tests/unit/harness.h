// What every unit test shares. Each test runs in its own process; CK_FORK=no keeps it in one, for a debugger,
// and CK_RUN_CASE picks a case. FRL_SOURCE_DIR is the checkout.
#pragma once

#include "core/base/error.h"

#include <check.h>
#include <string.h>

// Each test_X.c defines this, and the harness's main runs it.
Suite *frl_test_suite(void);

// A suite of one case: `return FRL_SUITE("rng", draws_are_uniform, streams_differ);`
#define FRL_SUITE(name, ...) frl_test_suite_of(name, (const TTest *[]){__VA_ARGS__, NULL})
Suite *frl_test_suite_of(const char *name, const TTest *const *tests);

// A directory that starts empty and belongs to this test's process. The harness removes it.
const char *frl_test_directory(void);

// "<frl_test_directory()>/<name>". The text lasts for the next 15 calls.
const char *frl_test_path(const char *name);

// The call, which reports to the frl_error `error`, must succeed.
#define FRL_ASSERT_OK(call, error) ck_assert_msg(call, "%s failed: %s", #call, (error).message)

// The call must fail with this code, and with this text in its message.
#define FRL_ASSERT_FAILS(call, error, expected_code, text)                                                 \
    do {                                                                                                   \
        ck_assert_msg(!(call), "%s did not fail", #call);                                                  \
        ck_assert_msg((error).code == (expected_code) && strstr((error).message, text),                    \
                      "expected %s with \"%s\", got code %d: %s", #expected_code, text, (int)(error).code, \
                      (error).message);                                                                    \
    } while (0)
