/* A hash table from numbers to numbers or pointers. A zeroed one is empty, and a value of 0 means "none". */
#ifndef LUGE_ADAPTERS_TABLE_H
#define LUGE_ADAPTERS_TABLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct table {
    struct table_entry {
        uint64_t key;
        uint64_t value;
    } * entries;
    size_t room; /* a power of two, or 0 */
    size_t count;
} table_t;

/* The sum keeps small words from giving a small hash, which the next small word could cancel. */
static inline uint64_t mixed(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * 0x9e3779b97f4a7c15 + 0xd6e8feb86659fd93;
    return hash ^ hash >> 29;
}

uint64_t table_get(const table_t* table, uint64_t key);
/* A value of 0 removes the key. Returns false if there is no memory. */
bool table_set(table_t* table, uint64_t key, uint64_t value);
/* Adds to the value, and returns what it was. */
uint64_t table_add(table_t* table, uint64_t key, int64_t change);
void table_clear(table_t* table);

#endif
