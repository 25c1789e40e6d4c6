#include "elm_driver.h"

#define MAX_POLLS 100000

static uint32_t get(const elm_bus *bus, uint32_t offset) { return bus->read(bus->context, offset); }

static void put(const elm_bus *bus, uint32_t offset, uint32_t value) {
  bus->write(bus->context, offset, value);
}

static uint32_t read_mapped(void *base, uint32_t offset) {
  return ((volatile uint32_t *)base)[offset / 4];
}

static void write_mapped(void *base, uint32_t offset, uint32_t value) {
  ((volatile uint32_t *)base)[offset / 4] = value;
}

elm_bus elm_mapped_bus(void *base) { return (elm_bus){read_mapped, write_mapped, base}; }

static elm_status wait_for_switch(const elm_bus *bus) {
  for (long polls = 0; polls < MAX_POLLS; polls++) {
    uint32_t status = get(bus, ELM_REG_STATUS);
    if (!(status & ELM_STATUS_SWITCHING)) return ELM_OK;
    /* A program that was interrupted may have left a result. */
    if (status & ELM_STATUS_RESULT) put(bus, ELM_REG_COMMAND, ELM_COMMAND_RELEASE);
  }
  return ELM_TIMEOUT;
}

static elm_status command(const elm_bus *bus, uint32_t value) {
  /* The core refuses a command during a switch, in which an earlier program may have died. */
  if (wait_for_switch(bus) != ELM_OK) return ELM_TIMEOUT;
  put(bus, ELM_REG_COMMAND, value);
  return wait_for_switch(bus);
}

static int fits(const elm_network *network, uint32_t first_row) {
  const uint32_t rows = ELM_NEURONS / ELM_LANES;
  return network->rows <= rows && first_row <= rows - network->rows;
}

elm_status elm_init(const elm_bus *bus) {
  static const uint32_t build[] = ELM_BUILD_VALUES;
  if (get(bus, ELM_REG_ID) != ELM_CORE_ID) return ELM_WRONG_CORE;
  for (uint32_t i = 0; i < sizeof build / sizeof *build; i++)
    if (get(bus, ELM_REG_BUILD + 4 * i) != build[i]) return ELM_WRONG_CORE;
  return command(bus, ELM_COMMAND_STOP);
}

elm_status elm_load(const elm_bus *bus, const elm_network *network, uint32_t first_row) {
  const uint32_t *word = network->words;
  elm_status status = fits(network, first_row) ? command(bus, ELM_COMMAND_STOP) : ELM_NO_ROOM;
  for (uint32_t column = 0; status == ELM_OK && column < network->column_count; column++) {
    put(bus, ELM_REG_COLUMN, network->columns[column]);
    put(bus, ELM_REG_NEURON, first_row * ELM_LANES);
    for (uint32_t i = 0; i < network->rows * ELM_LANES; i++) put(bus, ELM_REG_WEIGHT, *word++);
  }
  return status;
}

elm_status elm_verify(const elm_bus *bus, const elm_network *network, uint32_t first_row) {
  if (!ELM_READBACK) return ELM_UNSUPPORTED;
  const uint32_t *word = network->words;
  elm_status status = fits(network, first_row) ? command(bus, ELM_COMMAND_STOP) : ELM_NO_ROOM;
  for (uint32_t column = 0; status == ELM_OK && column < network->column_count; column++) {
    put(bus, ELM_REG_COLUMN, network->columns[column]);
    for (uint32_t i = 0; i < network->rows * ELM_LANES; i++) {
      put(bus, ELM_REG_NEURON, first_row * ELM_LANES + i);
      if (get(bus, ELM_REG_WEIGHT) != *word++) return ELM_MISMATCH;
    }
  }
  return status;
}

elm_status elm_start(const elm_bus *bus, const elm_network *network, uint32_t first_row) {
  if (!fits(network, first_row)) return ELM_NO_ROOM;
  put(bus, ELM_REG_FIRST_ROW, first_row);
  put(bus, ELM_REG_LAST_ROW, first_row + network->rows - 1);
  put(bus, ELM_REG_LAST_INPUT, network->inputs - 1);
  put(bus, ELM_REG_LAST_OUTPUT, network->outputs - 1);
  put(bus, ELM_REG_SHIFT, network->shift);
  put(bus, ELM_REG_MODE, ELM_MODE_REGISTERS);
  return command(bus, ELM_COMMAND_START);
}

elm_status elm_infer(const elm_bus *bus, const elm_network *network, const int16_t *inputs,
                     int64_t *outputs) {
  const int32_t bound = INT32_C(1) << (ELM_INPUT_BITS - 1);
  for (uint32_t i = 0; i < network->inputs; i++) {
    int32_t input = inputs[i];
    if (input < -bound || input >= bound) return ELM_BAD_INPUT;
  }
  for (uint32_t i = 0; i < network->inputs; i++)
    put(bus, ELM_REG_INPUT + 4 * i, (uint32_t)inputs[i]);
  for (long polls = 0; !(get(bus, ELM_REG_STATUS) & ELM_STATUS_RESULT); polls++)
    if (polls == MAX_POLLS) return ELM_TIMEOUT;
  for (uint32_t j = 0; j < network->outputs; j++) {
    uint64_t low = get(bus, ELM_REG_OUTPUT + 8 * j), high = get(bus, ELM_REG_OUTPUT + 8 * j + 4);
    outputs[j] = (int64_t)(high << 32 | low);
  }
  put(bus, ELM_REG_COMMAND, ELM_COMMAND_RELEASE);
  return ELM_OK;
}
