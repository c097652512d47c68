#include "domain.h"

#include <pthread.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct Category {
    struct Category* next;
    uint32_t number;
    char name[];
};

// Only for adding: recording an event takes no lock.
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct Domain default_domain = {.group = "nvtx"};
static struct Domain* newest_domain = &default_domain;
static void* strings;

struct Domain* domain_of(struct Domain* handle) {
    return handle ? handle : &default_domain;
}

struct Domain* create_domain(const char* name) {
    if (!name) return NULL;
    struct Domain wanted = {0};
    snprintf(wanted.group, sizeof wanted.group, "nvtx:%s", name);
    pthread_mutex_lock(&lock);
    struct Domain* domain = newest_domain;
    while (domain && strcmp(domain->group, wanted.group) != 0) domain = domain->next;
    if (!domain) {
        wanted.next = newest_domain;
        wanted.number = newest_domain->number + 1;
        domain = malloc(sizeof wanted);
        if (domain) newest_domain = memcpy(domain, &wanted, sizeof wanted);
    }
    pthread_mutex_unlock(&lock);
    return domain;
}

static int compare_strings(const void* left, const void* right) {
    const struct RegisteredString *a = left, *b = right;
    if (a->domain != b->domain) return a->domain->number < b->domain->number ? -1 : 1;
    return strcmp(a->text, b->text);
}

const struct RegisteredString* register_string(struct Domain* handle, const char* text) {
    if (!text) return NULL;
    const size_t size = strlen(text) + 1;
    struct RegisteredString* fresh = malloc(sizeof *fresh + size);
    if (!fresh) return NULL;
    fresh->domain = domain_of(handle);
    fresh->phase = luge_group_phase(fresh->domain->group, text);
    memcpy(fresh->text, text, size);
    pthread_mutex_lock(&lock);
    struct RegisteredString** node = tsearch(fresh, &strings, compare_strings);
    const struct RegisteredString* kept = node ? *node : NULL;
    pthread_mutex_unlock(&lock);
    if (kept != fresh) free(fresh);
    return kept;
}

static const struct Category* find_category(const struct Domain* domain, uint32_t number) {
    const struct Category* category = domain->categories;
    while (category && category->number != number) category = category->next;
    return category;
}

void name_category(struct Domain* handle, uint32_t number, const char* name) {
    struct Domain* domain = domain_of(handle);
    const struct Category* known = find_category(domain, number);
    if (!name || (known && strcmp(known->name, name) == 0)) return;
    const size_t size = strlen(name) + 1;
    struct Category* category = malloc(sizeof *category + size);
    if (!category) return;
    category->number = number;
    memcpy(category->name, name, size);
    pthread_mutex_lock(&lock);
    category->next = domain->categories;
    domain->categories = category;
    pthread_mutex_unlock(&lock);
}

luge_value_t category_value(const struct Domain* domain, uint32_t number) {
    const struct Category* category = find_category(domain, number);
    return category ? luge_text(category->name) : luge_uint(number);
}
