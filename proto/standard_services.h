// The services that every server has: health and reflection. Private to proto/.
#pragma once

#include "proto/server.h"

// The context of their calls: all that the server answers.
typedef struct {
    size_t count;
    const ProtobufCServiceDescriptor *services[FRL_MAX_SERVICES];
} frl_service_list;

extern const frl_route frl_health_check_route, frl_health_watch_route;
extern const frl_route frl_reflection_v1_route, frl_reflection_v1alpha_route;

// Tells a call of frl_health_watch_route that the server is stopping.
void frl_health_report_stopping(frl_call *call);
