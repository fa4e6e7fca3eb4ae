#include "grpc/health/v1/health.pb-c.h"
#include "proto/standard_services.h"

#include <string.h>

static bool is_served(frl_call *call, const Grpc__Health__V1__HealthCheckRequest *request) {
    const frl_service_list *list = frl_call_context(call);
    for (size_t i = 0; i < list->count; i++)
        if (strcmp(list->services[i]->name, request->service) == 0)
            return true;
    return !request->service[0];
}

static void send_status(frl_call *call, Grpc__Health__V1__HealthCheckResponse__ServingStatus status) {
    Grpc__Health__V1__HealthCheckResponse response = GRPC__HEALTH__V1__HEALTH_CHECK_RESPONSE__INIT;
    response.status = status;
    frl_call_send(call, &response);
}

static void check(frl_call *call, const void *message) {
    const Grpc__Health__V1__HealthCheckRequest *request = message;
    if (!is_served(call, request)) {
        frl_call_refuse(call, FRL_STATUS_NOT_FOUND, "no service is named \"%s\"", request->service);
        return;
    }
    send_status(call, GRPC__HEALTH__V1__HEALTH_CHECK_RESPONSE__SERVING_STATUS__SERVING);
    frl_call_finish(call, NULL);
}

static void watch(frl_call *call, const void *message) {
    if (!is_served(call, message)) {
        send_status(call, GRPC__HEALTH__V1__HEALTH_CHECK_RESPONSE__SERVING_STATUS__SERVICE_UNKNOWN);
        return;
    }
    frl_call_set_data(call, call); // marks it as one whose status will change
    send_status(call, GRPC__HEALTH__V1__HEALTH_CHECK_RESPONSE__SERVING_STATUS__SERVING);
}

void frl_health_report_stopping(frl_call *call) {
    if (frl_call_data(call))
        send_status(call, GRPC__HEALTH__V1__HEALTH_CHECK_RESPONSE__SERVING_STATUS__NOT_SERVING);
}

static const frl_method check_method = {&grpc__health__v1__health__descriptor, "Check", FRL_UNARY,
                                        FRL_MAX_HEALTH_MESSAGE_BYTES};
static const frl_method watch_method = {&grpc__health__v1__health__descriptor, "Watch", FRL_SERVER_STREAM,
                                        FRL_MAX_HEALTH_MESSAGE_BYTES};

const frl_route frl_health_check_route = {&check_method, {.message = check}};
const frl_route frl_health_watch_route = {&watch_method, {.message = watch}};
