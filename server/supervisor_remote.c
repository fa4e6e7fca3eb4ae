// Each lease has a holder, and an heir who should hold it. A change in the crew only names new heirs; a lease
// then goes to its heir as soon as the holder has given it up or is lost.
//
// Any handler may dismiss the crew, so members are freed only by code that has checked for that.
#include "server/supervisor_remote.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct member {
    struct member *next;
    frl_crew *crew;
    frl_guest *guest;
    char name[FRL_MAX_ACTOR_NAME_BYTES];
    uint64_t arrival; // its place among all that the job has admitted
    int held, promised;
    bool withdrawn; // it is heir to nothing, and goes once it holds nothing
    bool working, overdue;
} member;

typedef struct {
    int number;
    member *holder, *heir;
    bool recalled;
    int fruitless_losses;
    uint64_t arrivals_at_loss;
} lease;

struct frl_crew {
    const frl_supervisor_config *config;
    const frl_supervisor_handlers *handlers;
    frl_posting posting;
    bool dismissed;
    member *members;
    int member_count;
    uint64_t arrivals;
    size_t logged_bytes;
    int first_lease, lease_count;
    lease leases[];
};

// Actors come and go without bound, and the log may not.
FRL_PRINTF(2) static void note(frl_crew *crew, const char *format, ...) {
    if (crew->logged_bytes >= FRL_MAX_ACTOR_OUTPUT_BYTES)
        return;
    char text[FRL_MAX_LOG_LINE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    frl_run_dir_log(crew->config->run_dir, "%s", text);
    if ((crew->logged_bytes += strlen(text)) >= FRL_MAX_ACTOR_OUTPUT_BYTES)
        frl_run_dir_log(crew->config->run_dir, "further news of remote actors is left out");
}

static void set_heir(lease *slots, member *heir) {
    if (slots->heir)
        slots->heir->promised--;
    if ((slots->heir = heir))
        heir->promised++;
}

// Of those promised to `heir`, which may be nobody, one that is changing hands anyway, or else the last.
static lease *easiest_to_move(frl_crew *crew, const member *heir) {
    lease *found = NULL;
    for (lease *slots = crew->leases; slots < crew->leases + crew->lease_count; slots++) {
        if (slots->heir == heir && (slots->holder != heir || slots->recalled || !heir))
            return slots;
        found = slots->heir == heir ? slots : found;
    }
    return found;
}

static void name_heirs(frl_crew *crew) {
    for (int i = 0; i < crew->lease_count; i++)
        if (crew->leases[i].heir && crew->leases[i].heir->withdrawn)
            set_heir(&crew->leases[i], NULL);
    for (;;) {
        member *poorest = NULL;
        member *richest = NULL;
        for (member *m = crew->members; m; m = m->next) {
            if (!m->withdrawn && (!poorest || m->promised < poorest->promised))
                poorest = m;
            if (!richest || m->promised > richest->promised)
                richest = m;
        }
        lease *orphan = easiest_to_move(crew, NULL);
        if (!poorest || (!orphan && richest->promised - poorest->promised <= 1))
            return;
        set_heir(orphan ? orphan : easiest_to_move(crew, richest), poorest);
    }
}

static void remove_member(member *gone) {
    frl_crew *crew = gone->crew;
    member **link = &crew->members;
    while (*link != gone)
        link = &(*link)->next;
    *link = gone->next;
    free(gone);
    if (--crew->member_count == 0)
        note(crew, "waiting for a remote actor");
}

static void let_go_if_done(member *m) {
    if (!m->withdrawn || m->held > 0)
        return;
    note(m->crew, "remote actor %s has handed its slots over and left", m->name);
    frl_lobby_take_back(m->guest, NULL);
    remove_member(m);
}

static void release(lease *slots) {
    member *holder = slots->holder;
    Fastrl__V1__DaemonMessage message = FASTRL__V1__DAEMON_MESSAGE__INIT;
    message.body_case = FASTRL__V1__DAEMON_MESSAGE__BODY_RELEASE;
    message.release = &(Fastrl__V1__Release)FASTRL__V1__RELEASE__INIT;
    message.lease = slots->number;
    frl_call_send(holder->guest->stream.call, &message);
    slots->holder = NULL;
    slots->recalled = false;
    holder->held--;
    let_go_if_done(holder);
}

// Takes the lease as far towards its heir as it can go now.
static void settle(frl_crew *crew, lease *slots) {
    const frl_supervisor_handlers *handlers = crew->handlers;
    if (!crew->dismissed && slots->holder && slots->holder != slots->heir && !slots->recalled) {
        slots->recalled = true;
        handlers->recall(handlers->context, slots->number);
    }
    if (!crew->dismissed && slots->recalled && handlers->vacate(handlers->context, slots->number) &&
        !crew->dismissed)
        release(slots);
    if (!crew->dismissed && !slots->holder && slots->heir) {
        slots->holder = slots->heir;
        slots->holder->held++;
        handlers->joined(handlers->context, slots->number);
    }
}

static void settle_all(frl_crew *crew) {
    for (int i = 0; i < crew->lease_count; i++)
        settle(crew, &crew->leases[i]);
}

// Actors that go down together, as with their node or network, count once: a loss counts only if the actor
// came after the one before it.
static bool is_deadly(frl_crew *crew, lease *slots) {
    if (slots->holder->arrival <= slots->arrivals_at_loss ||
        !crew->handlers->owes(crew->handlers->context, slots->number))
        return false;
    slots->arrivals_at_loss = crew->arrivals;
    return ++slots->fruitless_losses > FRL_MAX_FRUITLESS_LOSSES;
}

// For a member whose guest is gone. `what` completes "remote actor NAME ...".
static void lose(member *gone, const char *what, bool env_may_be_to_blame) {
    frl_crew *crew = gone->crew;
    const frl_supervisor_handlers *handlers = crew->handlers;
    char cause[FRL_MAX_ACTOR_NAME_BYTES + 512];
    snprintf(cause, sizeof cause, "remote actor %s %.400s", gone->name, what);
    note(crew, "%s", cause);

    int taken[FRL_MAX_ACTORS];
    int count = 0;
    bool deadly = false;
    for (lease *slots = crew->leases; slots < crew->leases + crew->lease_count; slots++) {
        if (slots->heir == gone)
            set_heir(slots, NULL);
        if (slots->holder != gone)
            continue;
        deadly |= env_may_be_to_blame && is_deadly(crew, slots);
        slots->holder = NULL;
        slots->recalled = false;
        taken[count++] = slots->number;
    }
    remove_member(gone);
    name_heirs(crew);

    for (int i = 0; i < count && !crew->dismissed; i++)
        handlers->lost(handlers->context, taken[i]);
    if (deadly && !crew->dismissed) {
        frl_error error;
        frl_error_set(&error, FRL_UNAVAILABLE,
                      "%s, as had %d in turn before it, with no progress; see the log", cause,
                      FRL_MAX_FRUITLESS_LOSSES);
        handlers->failed(handlers->context, &error);
    } else if (!crew->dismissed) {
        handlers->restarted(handlers->context, cause);
    }
    settle_all(crew);
}

static void expel(member *m, frl_code code, const char *what) {
    frl_error error;
    frl_error_set(&error, code, "job %s dropped this actor, which %s", m->crew->config->job_id, what);
    frl_lobby_expel(m->guest, &error);
    lose(m, what, code == FRL_UNAVAILABLE);
}

static void on_admitted(void *context, frl_guest *guest) {
    frl_crew *crew = context;
    member *m = malloc(sizeof *m);
    if (!m) {
        frl_lobby_expel(guest, &(frl_error){FRL_NO_MEMORY, "the daemon has no memory for another actor"});
        return;
    }
    *m = (member){.next = crew->members, .crew = crew, .guest = guest, .arrival = ++crew->arrivals};
    memcpy(m->name, guest->name, sizeof m->name);
    guest->member = crew->members = m;
    note(crew, "remote actor %s has joined, making %d of %d", m->name, ++crew->member_count,
         crew->lease_count);
    name_heirs(crew);
    settle_all(crew);
}

static void on_withdrawn(void *context) {
    member *m = context;
    frl_crew *crew = m->crew;
    m->withdrawn = true;
    name_heirs(crew);
    let_go_if_done(m);
    settle_all(crew);
}

// Only what would happen on any machine is the job's failure.
static bool refuse_for_own_failure(member *m, const Fastrl__V1__Error *failure) {
    frl_error error;
    frl_error_from_message(failure, &error);
    if (error.code == FRL_ENV_FAILED || error.code == FRL_DIVERGED)
        return false;
    frl_lobby_take_back(m->guest, error.message);
    frl_error_prefix(&error, "cannot serve the job");
    lose(m, error.message, false);
    return true;
}

static void on_message(void *context, const Fastrl__V1__ActorMessage *message) {
    member *m = context;
    frl_crew *crew = m->crew;
    bool failure = message->body_case == FASTRL__V1__ACTOR_MESSAGE__BODY_FAILURE;
    if (message->body_case == FASTRL__V1__ACTOR_MESSAGE__BODY_HEARTBEAT ||
        (failure && refuse_for_own_failure(m, message->failure)))
        return;

    uint32_t index = message->lease - crew->first_lease;
    lease *slots = index < (uint32_t)crew->lease_count ? &crew->leases[index] : NULL;
    frl_error error;
    if (!slots || slots->holder != m) {
        frl_error_set(&error, FRL_BAD_INPUT, "it does not hold lease %u", message->lease);
    } else if (crew->handlers->answered(crew->handlers->context, slots->number, m->guest->stream.call,
                                        message, &error)) {
        if (message->body_case != FASTRL__V1__ACTOR_MESSAGE__BODY_SLOT_STATE) // which steps no env
            slots->fruitless_losses = 0;
        settle(crew, slots);
        return;
    }
    frl_error_prefix(&error, "broke the protocol");
    if (!crew->dismissed)
        expel(m, FRL_BAD_INPUT, error.message);
}

static void on_closed(void *context, const frl_error *error) {
    char what[sizeof error->message + 32] = "ended its stream";
    if (error)
        snprintf(what, sizeof what, "was lost: %s", error->message);
    lose(context, what, !error || error->code == FRL_UNAVAILABLE || error->code == FRL_CANCELLED);
}

static void on_refused(void *context, const char *name, const char *reason) {
    note(context, "remote actor %s was refused: %s", name, reason);
}

frl_crew *frl_crew_create(const frl_supervisor_config *config) {
    const frl_job_plan *plan = config->plan;
    frl_crew *crew = calloc(1, sizeof *crew + plan->remote_actors * sizeof(lease));
    if (!crew)
        return NULL;
    crew->config = config;
    crew->handlers = &config->handlers;
    crew->posting = (frl_posting){.job_id = config->job_id,
                                  .plan = plan,
                                  .context = crew,
                                  .admitted = on_admitted,
                                  .message = on_message,
                                  .withdrawn = on_withdrawn,
                                  .closed = on_closed,
                                  .refused = on_refused};
    crew->first_lease = plan->actors - plan->remote_actors;
    crew->lease_count = plan->remote_actors;
    for (int i = 0; i < crew->lease_count; i++)
        crew->leases[i].number = crew->first_lease + i;
    return crew;
}

void frl_crew_start(frl_crew *crew) {
    if (crew->lease_count == 0)
        return;
    note(crew, "waiting for a remote actor");
    frl_lobby_post(crew->config->lobby, &crew->posting);
}

void frl_crew_tick(frl_crew *crew, double seconds) {
    for (int i = 0; i < crew->lease_count && !crew->dismissed; i++)
        if (crew->leases[i].holder && crew->handlers->owes(crew->handlers->context, crew->leases[i].number))
            crew->leases[i].holder->working = true;

    for (member *m = crew->members; m && !crew->dismissed; m = m->next) {
        m->overdue = frl_actor_stream_tick(&m->guest->stream, seconds, m->working);
        m->withdrawn |= m->overdue; // so that it inherits nothing from the others
        m->working = false;
    }
    for (member *m = crew->members; m && !crew->dismissed;) {
        if (!m->overdue) {
            m = m->next;
            continue;
        }
        char what[64];
        snprintf(what, sizeof what, "finished no env step for %g s (actor_timeout)",
                 m->guest->stream.timeout_seconds);
        expel(m, FRL_UNAVAILABLE, what);
        m = crew->members; // a loss may let others go too
    }
    settle_all(crew);
}

frl_call *frl_crew_stream(const frl_crew *crew, int lease_number) {
    const member *holder = crew->leases[lease_number - crew->first_lease].holder;
    return holder && !crew->dismissed ? holder->guest->stream.call : NULL;
}

int frl_crew_connected(const frl_crew *crew) {
    return crew->dismissed ? 0 : crew->member_count;
}

void frl_crew_dismiss(frl_crew *crew) {
    if (!crew->dismissed && crew->lease_count > 0)
        frl_lobby_remove(crew->config->lobby, &crew->posting);
    crew->dismissed = true;
}

void frl_crew_destroy(frl_crew *crew) {
    if (!crew)
        return;
    frl_crew_dismiss(crew);
    for (member *m = crew->members, *next = NULL; m; m = next) {
        next = m->next;
        free(m);
    }
    free(crew);
}
