#include "adapters/table.h"

#include <stdlib.h>

static size_t home_of(const table_t* table, uint64_t key) {
    return (mixed(0, key) >> 16) & (table->room - 1);
}

/* The key's entry, or the free one that it would take. */
static struct table_entry* entry_of(const table_t* table, uint64_t key) {
    size_t slot = home_of(table, key);
    while (table->entries[slot].value != 0 && table->entries[slot].key != key)
        slot = (slot + 1) & (table->room - 1);
    return &table->entries[slot];
}

static bool grow(table_t* table) {
    table_t larger = {NULL, table->room == 0 ? 16 : 2 * table->room, table->count};
    larger.entries = calloc(larger.room, sizeof *larger.entries);
    if (larger.entries == NULL) return false;
    for (size_t slot = 0; slot < table->room; slot++)
        if (table->entries[slot].value != 0)
            *entry_of(&larger, table->entries[slot].key) = table->entries[slot];
    free(table->entries);
    *table = larger;
    return true;
}

/* Later entries move up, so that no search stops short at the hole. */
static void remove_at(table_t* table, size_t hole) {
    const size_t mask = table->room - 1;
    for (size_t next = (hole + 1) & mask; table->entries[next].value != 0; next = (next + 1) & mask) {
        if (((next - home_of(table, table->entries[next].key)) & mask) < ((next - hole) & mask)) continue;
        table->entries[hole] = table->entries[next];
        hole = next;
    }
    table->entries[hole].value = 0;
    table->count--;
}

uint64_t table_get(const table_t* table, uint64_t key) {
    return table->count == 0 ? 0 : entry_of(table, key)->value;
}

bool table_set(table_t* table, uint64_t key, uint64_t value) {
    if (2 * table->count >= table->room && value != 0 && !grow(table)) return false;
    if (table->room == 0) return true;
    struct table_entry* entry = entry_of(table, key);
    if (value == 0 && entry->value != 0) remove_at(table, (size_t)(entry - table->entries));
    if (value == 0) return true;
    table->count += entry->value == 0;
    *entry = (struct table_entry){key, value};
    return true;
}

uint64_t table_add(table_t* table, uint64_t key, int64_t change) {
    struct table_entry* entry = table->count != 0 ? entry_of(table, key) : NULL;
    const uint64_t before = entry != NULL ? entry->value : 0;
    if (before != 0 && before + change != 0)
        entry->value += change;
    else
        table_set(table, key, before + change);
    return before;
}

void table_clear(table_t* table) {
    free(table->entries);
    *table = (table_t){0};
}
