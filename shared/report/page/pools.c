/* pools.c: draws each pool's nodes and GPUs, today and after the plan. */
#include "shared/report/page/sections.h"

enum {
    POOLS_SHOWN = 8,
    MAX_GPUS_DRAWN = 16, /* on one node */
    SHADES = 5,

    /* If a pool has more GPUs than these, all pools are drawn smaller, and then smaller again. */
    MANY_GPUS = 160,
    VERY_MANY_GPUS = 1200,
};

struct node {
    const struct sw_planned_node *planned;
    const struct sw_node_profile *profile;
};
typedef SW_LIST(struct node) node_list;

struct pool {
    const struct sw_planned_pool *planned;
    node_list today, joining;
    double cost, planned_cost; /* NaN unless all of its nodes have a price */
    double savings;            /* of its priced nodes that go */
};

static int most_saved_first(const void *left, const void *right)
{
    const struct pool *a = left, *b = right;
    int64_t change_a = llabs(a->planned->gpus - a->planned->planned_gpus),
            change_b = llabs(b->planned->gpus - b->planned->planned_gpus);

    if (a->savings != b->savings)
        return a->savings > b->savings ? -1 : 1;
    if (change_a != change_b)
        return change_a > change_b ? -1 : 1;
    return (a->planned > b->planned) - (a->planned < b->planned);
}

static int kept_first(const void *left, const void *right)
{
    const struct sw_planned_node *a = ((const struct node *)left)->planned,
                                 *b = ((const struct node *)right)->planned;

    if (a->action != b->action)
        return a->action < b->action ? -1 : 1;
    return (a > b) - (a < b);
}

typedef SW_LIST(struct pool) pool_list;

static pool_list pools_of(const struct sw_page *page, struct sw_arena *arena)
{
    const struct sw_fleet_plan *plan = page->overview->plan;
    pool_list pools = {.items = SW_NEW(arena, struct pool, plan->pools.count)};

    SW_EACH (pool, plan->pools)
        pools.items[pools.count++].planned = pool;
    SW_EACH (planned, plan->nodes) {
        const struct node node = {
            planned, sw_find_node_profile(&page->analysis->usage, planned->info->meta.name)};
        struct pool *today = &pools.items[planned->pool_today - plan->pools.items];
        struct pool *after = &pools.items[planned->pool - plan->pools.items];

        *SW_PUSH(arena, today->today) = node;
        today->cost += planned->monthly_cost;
        if (planned->action == SW_NODE_RESLICE)
            *SW_PUSH(arena, after->joining) = node;
        if (planned->action != SW_NODE_REMOVE)
            after->planned_cost += planned->monthly_cost;
        else if (!isnan(planned->monthly_cost))
            today->savings += planned->monthly_cost;
    }
    SW_EACH (pool, pools)
        SW_SORT(pool->today, kept_first);
    SW_SORT(pools, most_saved_first);
    return pools;
}

/* A node whose GPUs nothing counts is drawn with one. */
static size_t gpus_drawn(const struct sw_node_info *node)
{
    return (size_t)SW_MIN(SW_MAX(node->hardware.gpus, 1), MAX_GPUS_DRAWN);
}

static double use_of(const struct sw_node_profile *node, size_t gpu)
{
    return gpu < node->gpus.count ? node->gpus.items[gpu].utilization : NAN;
}

static void draw_today(const struct sw_html *html, const struct node *node)
{
    sw_html_add(html, "<span class=\"node\" title=\"%s\">", node->planned->info->meta.name);
    for (size_t i = 0; i < gpus_drawn(node->planned->info); i++) {
        double use = use_of(node->profile, i);

        if (isnan(use))
            sw_html_add(html, "<i class=\"unknown\"></i>");
        else
            sw_html_add(html, "<i class=\"use%zu\"></i>",
                        (size_t)fmin(fmax(use, 0) * SHADES / 100, SHADES - 1));
    }
    sw_html_add(html, "</span>");
}

static void draw_after(const struct sw_html *html, const struct node *node, const char *kind)
{
    sw_html_add(html, "<span class=\"node %s\" title=\"%s\">", kind,
                node->planned->info->meta.name);
    for (size_t i = 0; i < gpus_drawn(node->planned->info); i++)
        sw_html_add(html, "<i></i>");
    sw_html_add(html, "</span>");
}

static void start_side(const struct sw_html *html, const char *kind, const char *title,
                       size_t nodes, int64_t gpus, double cost)
{
    sw_html_add(html, "<div class=\"%s\"><p><span class=\"when\">%s</span> <b>%s</b>", kind, title,
                nodes > 0 ? sw_html_count(html, (double)nodes, "node") : "No nodes");
    if (nodes > 0)
        sw_html_add(html, " · %s · %s", sw_html_count(html, (double)gpus, "GPU"),
                    isnan(cost) ? "no price" : sw_html_usd(html, cost));
    sw_html_add(html, "</p><div class=\"nodes\" aria-hidden=\"true\">");
}

static const char *action_text(const struct sw_planned_node *node, struct sw_arena *arena)
{
    if (node->action == SW_NODE_RESLICE)
        return sw_arena_printf(arena, "Reslice for %s", node->pool->name);
    return node->action == SW_NODE_KEEP ? "Keep" : "Remove";
}

static void add_node_table(const struct sw_html *html, const struct pool *pool)
{
    struct sw_table table = {.arena = html->arena};

    SW_COLUMN(&table, pool->today, NULL, "Node", SW_TEXT_CELL(row->planned->info->meta.name));
    SW_COLUMN(&table, pool->today, NULL, "Mean use, %",
              SW_NUMBER_CELL(round(row->profile->utilization.mean)));
    SW_COLUMN(&table, pool->today, NULL, "Cost a month", SW_USD_CELL(row->planned->monthly_cost));
    SW_COLUMN(&table, pool->today, NULL, "Plan",
              SW_TEXT_CELL(action_text(row->planned, html->arena)));
    SW_COLUMN(&table, pool->today, NULL, "Why", SW_TEXT_CELL(row->planned->reason));
    sw_html_add(html, "<details><summary>Each node of %s</summary>", pool->planned->name);
    sw_html_table(html, "Nodes", &table);
    sw_html_add(html, "</details>");
}

static void add_heading(const struct sw_html *html, const struct pool *pool)
{
    const struct sw_planned_pool *planned = pool->planned;
    const char *product = planned->example->hardware.product;
    const char *type =
        sw_streq(planned->instance_type, planned->name) ? "" : planned->instance_type;

    sw_html_add(html, "<header><h3>%s</h3>", planned->name);
    if (pool->savings > 0)
        sw_html_add(html, "<p class=\"saves\">Saves %s a month</p>",
                    sw_html_usd(html, pool->savings));
    if (planned->copied_from)
        sw_html_add(html, "<p class=\"new\">New pool</p>");
    sw_html_add(html, "<p class=\"quiet\">%s%s%s</p>", product,
                sw_is_set(product) && sw_is_set(type) ? " · " : "", type);
    sw_html_add(html, "<p class=\"quiet\">Each GPU: %s</p></header>",
                sw_pool_layout_text(planned, html->arena));
}

static void add_pool(const struct sw_html *html, const struct pool *pool)
{
    static const char *const kinds[] = {
        [SW_NODE_KEEP] = "keep", [SW_NODE_RESLICE] = "leave", [SW_NODE_REMOVE] = "remove"};
    const struct sw_planned_pool *planned = pool->planned;

    sw_html_add(html, "<article class=\"pool\">");
    add_heading(html, pool);

    start_side(html, "today", "Today", planned->nodes, planned->gpus, pool->cost);
    SW_EACH (node, pool->today)
        draw_today(html, node);
    sw_html_add(html, "</div></div>");

    start_side(html, "after", "After", planned->planned_nodes, planned->planned_gpus,
               pool->planned_cost);
    SW_EACH (node, pool->today)
        draw_after(html, node, kinds[node->planned->action]);
    SW_EACH (node, pool->joining)
        draw_after(html, node, "join");
    sw_html_add(html, "</div></div>");

    if (pool->today.count > 0)
        add_node_table(html, pool);
    sw_html_add(html, "</article>\n");
}

static bool has_unmeasured_gpu(const struct sw_usage *usage)
{
    SW_EACH (node, usage->nodes)
        for (size_t i = 0; i < gpus_drawn(node->info); i++)
            if (isnan(use_of(node, i)))
                return true;
    return false;
}

static void add_legend(const struct sw_html *html, const struct sw_page *page)
{
    bool reslices = false;

    SW_EACH (node, page->overview->plan->nodes)
        reslices |= node->action == SW_NODE_RESLICE;

    sw_html_add(html, "<p class=\"legend\">");
    if (page->analysis->history->series.count > 0)
        sw_html_add(html, "<span>Mean use: 0%% <i class=\"use0\"></i><i class=\"use1\"></i>"
                          "<i class=\"use2\"></i><i class=\"use3\"></i><i class=\"use4\"></i> "
                          "100%%</span>");
    if (has_unmeasured_gpu(&page->analysis->usage))
        sw_html_add(html, "<span><i class=\"unknown\"></i> Use not measured</span>");
    sw_html_add(html, "<span><i class=\"keep\"></i> Stays</span>"
                      "<span><i class=\"remove\"></i> Removed</span>");
    if (reslices)
        sw_html_add(html, "<span><i class=\"leave\"></i> Leaves for another pool</span>"
                          "<span><i class=\"join\"></i> Joins, resliced</span>");
    sw_html_add(html, "</p>\n");
}

static const char *scale_of(const pool_list *pools)
{
    int64_t most = 0;

    SW_EACH (pool, *pools)
        most = SW_MAX(most, SW_MAX(pool->planned->gpus, pool->planned->planned_gpus));
    if (most > VERY_MANY_GPUS)
        return "tiny";
    return most > MANY_GPUS ? "small" : "large";
}

void sw_page_add_pools(const struct sw_html *html, const struct sw_page *page)
{
    const pool_list pools = pools_of(page, html->arena);
    size_t shown = pools.count > POOLS_SHOWN + 1 ? POOLS_SHOWN : pools.count;

    if (pools.count == 0)
        return;
    sw_html_add(html,
                "<section id=\"pools\" class=\"%s\"><h2>Node pools, today and after the plan</h2>"
                "<p class=\"quiet\">Each box is a node, and each square in it is a GPU. "
                "Costs are for a month.</p>",
                scale_of(&pools));
    add_legend(html, page);
    for (size_t i = 0; i < shown; i++)
        add_pool(html, &pools.items[i]);
    if (shown < pools.count) {
        sw_html_add(html, "<details><summary>%zu more pools</summary>", pools.count - shown);
        for (size_t i = shown; i < pools.count; i++)
            add_pool(html, &pools.items[i]);
        sw_html_add(html, "</details>");
    }
    sw_html_add(html, "</section>\n");
}
