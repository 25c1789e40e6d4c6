/* A driver for Driveprint's ELM core, through its registers. C99, with no heap and no libc. */
#ifndef ELM_DRIVER_H
#define ELM_DRIVER_H

#include <stdint.h>

#include "driveprint_elm.h"

/* The core's 4 KB window, in 32-bit words at byte offsets. */
typedef struct {
  uint32_t (*read)(void *context, uint32_t offset);
  void (*write)(void *context, uint32_t offset, uint32_t value);
  void *context;
} elm_bus;

/* A network in the form of this build's memories, as networks.h has them. */
typedef struct {
  uint32_t inputs, outputs, rows, shift;
  uint32_t column_count;
  const uint32_t *columns; /* values of the COLUMN register */
  const uint32_t *words;   /* for each of those, rows * ELM_LANES words */
} elm_network;

typedef enum {
  ELM_OK,
  ELM_WRONG_CORE,  /* the registers are not those of the build in driveprint_elm.h */
  ELM_NO_ROOM,     /* the network would end beyond the last row */
  ELM_TIMEOUT,     /* the core does not answer: check its clock, or reset it */
  ELM_MISMATCH,    /* the memories do not hold the network */
  ELM_UNSUPPORTED, /* this build has no READBACK */
  ELM_BAD_INPUT    /* an input does not fit ELM_INPUT_BITS */
} elm_status;

/* The bus of a window that is mapped at `base`. */
elm_bus elm_mapped_bus(void *base);

/* Checks the build, and stops whatever an earlier program left running. */
elm_status elm_init(const elm_bus *bus);

/* These two stop the active network. Several networks can be resident, in different rows. */
elm_status elm_load(const elm_bus *bus, const elm_network *network, uint32_t first_row);
elm_status elm_verify(const elm_bus *bus, const elm_network *network, uint32_t first_row);

/* Makes a resident network the active one. */
elm_status elm_start(const elm_bus *bus, const elm_network *network, uint32_t first_row);

/* One inference of the active network. */
elm_status elm_infer(const elm_bus *bus, const elm_network *network, const int16_t *inputs,
                     int64_t *outputs);

#endif
