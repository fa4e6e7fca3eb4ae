#include "server/supervisor.h"

#include "server/supervisor_children.h"
#include "server/supervisor_remote.h"

#include <stdlib.h>

struct frl_supervisor {
    frl_supervisor_config config;
    frl_children *children;
    frl_crew *crew;
};

frl_supervisor *frl_supervisor_create(const frl_supervisor_config *config, frl_error *error) {
    frl_supervisor *supervisor = calloc(1, sizeof *supervisor);
    if (supervisor) {
        supervisor->config = *config;
        if ((supervisor->children = frl_children_create(&supervisor->config)) &&
            (supervisor->crew = frl_crew_create(&supervisor->config)))
            return supervisor;
    }
    frl_supervisor_destroy(supervisor);
    frl_error_set(error, FRL_NO_MEMORY, "no memory for %d actors", config->plan->actors);
    return NULL;
}

bool frl_supervisor_start(frl_supervisor *supervisor, frl_error *error) {
    frl_crew_start(supervisor->crew);
    return frl_children_start(supervisor->children, error);
}

void frl_supervisor_tick(frl_supervisor *supervisor, double seconds) {
    frl_children_tick(supervisor->children, seconds);
    frl_crew_tick(supervisor->crew, seconds);
}

frl_call *frl_supervisor_stream(const frl_supervisor *supervisor, int lease) {
    const frl_job_plan *plan = supervisor->config.plan;
    return lease < plan->actors - plan->remote_actors ? frl_children_stream(supervisor->children, lease)
                                                      : frl_crew_stream(supervisor->crew, lease);
}

int frl_supervisor_connected(const frl_supervisor *supervisor) {
    return frl_children_connected(supervisor->children) + frl_crew_connected(supervisor->crew);
}

void frl_supervisor_dismiss(frl_supervisor *supervisor) {
    frl_children_dismiss(supervisor->children);
    frl_crew_dismiss(supervisor->crew);
}

bool frl_supervisor_has_processes(const frl_supervisor *supervisor) {
    return frl_children_have_processes(supervisor->children);
}

void frl_supervisor_destroy(frl_supervisor *supervisor) {
    if (!supervisor)
        return;
    frl_children_destroy(supervisor->children);
    frl_crew_destroy(supervisor->crew);
    free(supervisor);
}

bool frl_supervisor_admit(frl_supervisor *supervisor, int64_t ticket, frl_call *call) {
    return frl_children_admit(supervisor->children, ticket, call);
}
