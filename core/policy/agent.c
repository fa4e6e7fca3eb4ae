#include "core/policy/agent.h"

#include "core/policy/internal.h"

#include <stdlib.h>

struct frl_agent {
    const frl_policy *policy;
    frl_session *session;
    frl_program programs[FRL_POLICY_MODES];
    frl_state ports[FRL_PORTS];
};

frl_agent *frl_agent_create(const frl_policy *policy, const frl_backend *backend, frl_error *error) {
    frl_session *session = frl_open(backend, policy->graph, (frl_session_options){0}, error);
    if (!session)
        return NULL;
    frl_agent *agent = malloc(sizeof *agent);
    if (!agent) {
        frl_close(session);
        frl_error_set(error, FRL_NO_MEMORY, "out of memory for an agent");
        return NULL;
    }
    *agent = (frl_agent){policy, .session = session};
    for (int mode = 0; mode < FRL_POLICY_MODES; mode++)
        agent->programs[mode] =
            frl_find_program(policy->graph, frl_policy_program_name((frl_policy_mode)mode));
    for (int port = 0; port < FRL_PORTS; port++) {
        frl_state_def def = frl_port_definition((frl_port)port, &policy->spaces);
        agent->ports[port] = frl_find_state(policy->graph, def.name);
    }
    frl_agent_reload(agent);
    return agent;
}

void frl_agent_destroy(frl_agent *agent) {
    if (agent)
        frl_close(agent->session);
    free(agent);
}

void frl_agent_reload(frl_agent *agent) {
    const frl_graph *g = agent->policy->graph;
    const float *weights = agent->policy->weights;
    for (int id = 1; id < g->state_count; id++)
        if (g->states[id].weights) {
            frl_upload(agent->session, (frl_state){id}, weights);
            weights += frl_state_items(&g->states[id]);
        }
}

static void fetch(const frl_agent *agent, frl_port port, size_t first, int rows, float *to) {
    frl_state state = agent->ports[port];
    if (to)
        frl_download_rows(agent->session, state, 0, rows,
                          to + first * agent->policy->graph->states[state.id].cols);
}

// Arrays that the mode does not use are NULL.
static void run(const frl_agent *agent, frl_policy_mode mode, int rows, const float *observations,
                const uint64_t *keys, frl_exploration out) {
    size_t width = agent->policy->spaces.observation_size;
    for (int first = 0; first < rows; first += FRL_POLICY_ROWS) {
        int count = FRL_MIN(FRL_POLICY_ROWS, rows - first);
        if (observations)
            frl_upload_rows(agent->session, agent->ports[FRL_PORT_OBSERVATION], 0, count,
                            observations + first * width);
        if (keys)
            frl_upload_rows(agent->session, agent->ports[FRL_PORT_KEY], 0, count, keys + first);
        frl_run(agent->session, agent->programs[mode], 0, count);
        fetch(agent, FRL_PORT_ACTION, first, count, out.env_actions);
        fetch(agent, FRL_PORT_STORED_ACTION, first, count, out.stored_actions);
        fetch(agent, FRL_PORT_LOG_PROB, first, count, out.log_probs);
    }
}

void frl_agent_act(frl_agent *agent, int rows, const float *observations, float *env_actions) {
    run(agent, FRL_ACT, rows, observations, NULL, (frl_exploration){.env_actions = env_actions});
}

void frl_agent_explore(frl_agent *agent, int rows, const float *observations, const uint64_t *keys,
                       frl_exploration out) {
    run(agent, FRL_EXPLORE, rows, observations, keys, out);
}

void frl_agent_explore_uniformly(const frl_agent *agent, int rows, const uint64_t *keys,
                                 frl_exploration out) {
    run(agent, FRL_EXPLORE_UNIFORMLY, rows, NULL, keys, out);
}
