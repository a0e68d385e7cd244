#include "shared/model/packed_column.h"

enum {
    MAX_TABLE_ENTRIES = 127,
    SLOT_BITS = 9,
};

/* The distinct codes of a column, and each row's number among them. */
struct table {
    uint32_t codes[MAX_TABLE_ENTRIES], numbers[SW_COLUMN_ROWS];
    size_t count;
};

struct bit_writer {
    unsigned char *out;
    uint64_t waiting;
    unsigned bits; /* that are waiting; under 8 */
};

static void write_codes(struct bit_writer *writer, const uint32_t *codes, size_t count,
                        unsigned bits)
{
    struct bit_writer at = *writer;

    for (size_t i = 0; i < count; i++) {
        at.waiting |= (uint64_t)codes[i] << at.bits;
        at.bits += bits;

        uint64_t word = htole64(at.waiting);
        memcpy(at.out, &word, sizeof word);
        at.out += at.bits / 8;
        at.waiting >>= at.bits / 8 * 8;
        at.bits %= 8;
    }
    *writer = at;
}

static uint8_t bits_for(size_t largest)
{
    return (uint8_t)(64 - __builtin_clzll(largest));
}

static uint32_t common_divisor(uint32_t a, uint32_t b)
{
    return b == 0 ? a : common_divisor(b, a % b);
}

/* Replaces the cells with their codes. The unit is the greatest common divisor of their
 * differences, since memory comes in whole MiB, and a mean of ten whole percentages in tenths. */
static struct sw_packed_column encode(uint32_t *cells, size_t rows)
{
    uint32_t least = UINT32_MAX, most = 0, unit = 0;

    for (size_t row = 0; row < rows; row++) {
        least = cells[row] > 0 ? SW_MIN(least, cells[row]) : least;
        most = SW_MAX(most, cells[row]);
    }
    for (size_t row = 0; row < rows && unit != 1; row++)
        if (cells[row] > 0)
            unit = common_divisor(cells[row] - least, unit);
    unit = SW_MAX(unit, 1);
    for (size_t row = 0; row < rows; row++)
        cells[row] = cells[row] > 0 ? (cells[row] - least) / unit + 1 : 0;
    return (struct sw_packed_column){least, unit, .rows = (uint16_t)rows,
                                     .bits = bits_for((most - least) / unit + 1)};
}

/* Returns false unless a table takes fewer bits than the codes do. */
static bool fill_table(struct table *table, const uint32_t *codes, size_t rows, unsigned bits)
{
    uint8_t slots[1 << SLOT_BITS] = {0}; /* a hash table of the entries' numbers */

    table->count = 0;
    for (size_t row = 0; row < rows; row++) {
        size_t slot = codes[row] * UINT32_C(0x9e3779b1) >> (32 - SLOT_BITS);

        while (slots[slot] > 0 && table->codes[slots[slot] - 1] != codes[row])
            slot = (slot + 1) % SW_COUNT(slots);
        if (slots[slot] == 0 && codes[row] > 0) {
            size_t count = table->count + 1;

            if (count > MAX_TABLE_ENTRIES || rows * bits_for(count) + count * bits >= rows * bits)
                return false;
            table->codes[table->count++] = codes[row];
            slots[slot] = (uint8_t)count;
        }
        table->numbers[row] = slots[slot];
    }
    return true;
}

struct sw_packed_column sw_column_pack(uint32_t *cells, size_t count, unsigned char *bytes)
{
    size_t first = 0, end = count;

    while (first < end && cells[first] == 0)
        first++;
    while (first < end && cells[end - 1] == 0)
        end--;
    if (first >= end)
        return (struct sw_packed_column){0};

    struct sw_packed_column column = encode(cells + first, end - first);
    struct bit_writer writer = {0};
    struct table table;

    writer.out = bytes;
    column.first = (uint8_t)first;
    if (fill_table(&table, cells + first, column.rows, column.bits)) {
        column.table_bits = column.bits;
        column.bits = bits_for(table.count);
        write_codes(&writer, table.numbers, column.rows, column.bits);
        write_codes(&writer, table.codes, table.count, column.table_bits);
    } else {
        write_codes(&writer, cells + first, column.rows, column.bits);
    }
    column.size = (uint16_t)(writer.out - bytes + (writer.bits > 0));
    return column;
}
