#include "sources/pmu/pacer.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#define INTERRUPTS_PER_TURN 2
#define STEADY_PERCENT 60 /* of an allowance that is too small for all */
#define SOCKET_PERCENT 50 /* of that part */

/* Steps of this size spread evenly, so turns do not keep meeting the same phase of a periodic load. */
#define GOLDEN_RATIO 0.6180339887498949

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

static int compare_boxes(const struct pacer_item *a, const struct pacer_item *b)
{
	return ORDER(a->pace, b->pace) ?: ORDER(a->cpu, b->cpu) ?: ORDER(a->pmu, b->pmu);
}

static int compare_items(const void *left, const void *right)
{
	const struct pacer_item *a = left, *b = right;

	return compare_boxes(a, b) ?: ORDER(a->turn, b->turn) ?: ORDER(a->group, b->group);
}

static void add_to_rota(struct pacer *pacer, size_t position)
{
	const struct pacer_item *item = &pacer->items[position];
	bool new_box = pacer->turns.count == 0 || compare_boxes(item - 1, item) != 0;
	struct rota *rota;

	if (new_box)
		pacer->rotas[pacer->turns.count++] = (struct rota){ .first = position, .at = position };
	rota = &pacer->rotas[pacer->turns.count - 1];
	rota->turn_count += new_box || item[-1].turn != item->turn;
	rota->end = position + 1;
}

void pacer_clear(struct pacer *pacer)
{
	free(pacer->items);
	free(pacer->rotas);
	pacer->items = NULL;
	pacer->rotas = NULL;
	pacer->sockets = pacer->cpus = pacer->turns = (struct pacer_queue){ 0 };
}

int pacer_assign(struct pacer *pacer, struct pacer_item *items, size_t count)
{
	pacer_clear(pacer);
	pacer->items = items;
	pacer->rotas = calloc(count + 1, sizeof(*pacer->rotas));
	if (!pacer->rotas)
		return -ENOMEM;
	qsort(items, count, sizeof(*items), compare_items);
	for (size_t i = 0; i < count; i++) {
		items[i].read_tick = pacer->tick;
		pacer->sockets.count += items[i].pace == PACE_SOCKET;
		pacer->cpus.count += items[i].pace == PACE_CPU;
		if (items[i].pace == PACE_TURNS)
			add_to_rota(pacer, i);
	}
	pacer->cpus.first = pacer->sockets.count;
	return 0;
}

static size_t end_of_turn(const struct pacer *pacer, const struct rota *rota)
{
	size_t end = rota->at;

	while (end < rota->end && pacer->items[end].turn == pacer->items[rota->at].turn)
		end++;
	return end;
}

static void pass_turn(const struct pacer *pacer, struct rota *rota)
{
	size_t end = end_of_turn(pacer, rota);

	rota->at = end < rota->end ? end : rota->first;
}

static void start_turn(const struct pacer *pacer, struct rota *rota, int64_t now_ns)
{
	for (size_t i = rota->at, end = end_of_turn(pacer, rota); i < end; i++)
		pacer->enable(pacer->user, pacer->items[i].group, true);
	rota->counting = true;
	rota->since_ns = now_ns;
	rota->due_ns = now_ns + rota->slot_ns;
}

static void end_turn(const struct pacer *pacer, struct rota *rota, int64_t now_ns)
{
	double share = fmin(1, (double)MAX(now_ns - rota->since_ns, 1) / (double)rota->span_ns);

	for (size_t i = rota->at, end = end_of_turn(pacer, rota); i < end; i++) {
		pacer->enable(pacer->user, pacer->items[i].group, false);
		pacer->read(pacer->user, pacer->items[i].group, share);
	}
	rota->counting = false;
	pass_turn(pacer, rota);
	/* The next visit begins with another turn. */
	if (--rota->turns_left == 0)
		pass_turn(pacer, rota);
}

void pacer_finish(struct pacer *pacer, int64_t now_ns)
{
	for (size_t i = 0; i < pacer->turns.count; i++) {
		if (pacer->rotas[i].counting)
			end_turn(pacer, &pacer->rotas[i], now_ns);
		pacer->rotas[i].turns_left = 0;
	}
}

int64_t pacer_advance(struct pacer *pacer, int64_t now_ns)
{
	int64_t due_ns = INT64_MAX;

	for (size_t i = 0; i < pacer->turns.count; i++) {
		struct rota *rota = &pacer->rotas[i];

		if (rota->turns_left > 0 && now_ns >= rota->due_ns) {
			if (rota->counting)
				end_turn(pacer, rota, now_ns);
			/* After a delay, a sliver of a slot would give only noise. The turn comes first next
			 * time. */
			if (pacer->end_ns - now_ns < rota->slot_ns / 4)
				rota->turns_left = 0;
			if (rota->turns_left > 0)
				start_turn(pacer, rota, now_ns);
		}
		if (rota->turns_left > 0)
			due_ns = MIN(due_ns, rota->due_ns);
	}
	return due_ns;
}

/* Turns have a least length, so with a small share and a short period they cannot come every tick. */
static int64_t visit_interval_ns(const struct pacer *pacer, int64_t period_ns)
{
	return MAX(period_ns, llround(TURN_MIN_NS / pacer->turn_share));
}

static size_t cost_of(const struct rota *rota)
{
	return INTERRUPTS_PER_TURN * (rota->end - rota->first);
}

static bool is_due(const struct pacer *pacer, const struct rota *rota, int64_t period_ns)
{
	return rota->span_ns == 0 || rota->waited_ns >= visit_interval_ns(pacer, period_ns);
}

static void plan_visit(const struct pacer *pacer, struct rota *rota, int64_t now_ns, int64_t period_ns)
{
	int64_t interval_ns = visit_interval_ns(pacer, period_ns);

	rota->slot_ns = MIN(llround((double)interval_ns * pacer->turn_share), period_ns / rota->turn_count);
	rota->due_ns =
		now_ns + llround(pacer->phase * (double)(period_ns - rota->slot_ns * rota->turn_count));
	rota->turns_left = rota->turn_count;
	rota->span_ns = MAX(rota->waited_ns, interval_ns);
	rota->waited_ns = 0;
}

/* One visit is always made, so that even the smallest allowance gets round. */
static void plan_visits(struct pacer *pacer, size_t allowance, int64_t now_ns, int64_t period_ns)
{
	struct pacer_queue *queue = &pacer->turns;
	size_t spent = 0;

	for (size_t i = 0; i < queue->count; i++, queue->next = (queue->next + 1) % queue->count) {
		struct rota *rota = &pacer->rotas[queue->next];

		if (!is_due(pacer, rota, period_ns))
			continue;
		if (spent > 0 && spent + cost_of(rota) > allowance)
			break;
		plan_visit(pacer, rota, now_ns, period_ns);
		spent += cost_of(rota);
	}
	if (spent > 0)
		pacer->phase = fmod(pacer->phase + GOLDEN_RATIO, 1);
}

static void read_queue(struct pacer *pacer, struct pacer_queue *queue, size_t allowance)
{
	for (size_t i = 0; i < MIN(allowance, queue->count); i++) {
		struct pacer_item *item = &pacer->items[queue->first + queue->next];

		pacer->read(pacer->user, item->group, 1 / (double)(pacer->tick - item->read_tick));
		item->read_tick = pacer->tick;
		queue->next = (queue->next + 1) % queue->count;
	}
}

/* What the first of two claims gets: all that the second leaves, and at least its percentage. */
static size_t divide(size_t allowance, size_t first, size_t second, size_t percent)
{
	size_t least = (allowance * percent + 99) / 100;

	return MIN(first, MAX(allowance - MIN(allowance, second), least));
}

void pacer_tick(struct pacer *pacer, int64_t now_ns, int64_t period_ns)
{
	size_t allowance = pacer->interrupts_per_second * period_ns / NS_PER_S, turns = 0, steady, sockets;

	pacer->tick++;
	pacer->end_ns = now_ns + period_ns;
	for (size_t i = 0; i < pacer->turns.count; i++) {
		pacer->rotas[i].waited_ns += period_ns;
		turns += is_due(pacer, &pacer->rotas[i], period_ns) ? cost_of(&pacer->rotas[i]) : 0;
	}
	steady = divide(allowance, pacer->sockets.count + pacer->cpus.count, turns, STEADY_PERCENT);
	sockets = divide(steady, pacer->sockets.count, pacer->cpus.count, SOCKET_PERCENT);
	read_queue(pacer, &pacer->sockets, sockets);
	read_queue(pacer, &pacer->cpus, steady - sockets);
	plan_visits(pacer, allowance - steady, now_ns, period_ns);
}

bool pacer_is_short(const struct pacer *pacer, int64_t period_ns)
{
	double per_second = (double)(pacer->sockets.count + pacer->cpus.count) * NS_PER_S / (double)period_ns;

	for (size_t i = 0; i < pacer->turns.count; i++)
		per_second += (double)cost_of(&pacer->rotas[i]) * NS_PER_S /
		              (double)visit_interval_ns(pacer, period_ns);
	return per_second > pacer->interrupts_per_second;
}
