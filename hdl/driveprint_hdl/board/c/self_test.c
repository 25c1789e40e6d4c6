/* Checks a core against the test vectors, on Linux. It is also an example of the driver's use.
 *
 *   cc -I. c/elm_driver.c c/self_test.c -o self_test
 *   ./self_test /dev/uio0        or /dev/mem 0x43C00000, or the socket of a simulated board
 */
#define _POSIX_C_SOURCE 200809L
#define _FILE_OFFSET_BITS 64
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "networks.h"

static void fail(const char *what) {
  perror(what);
  exit(2);
}

/* A simulated board takes 7 bytes an access: whether it is a write, the offset and the value. */
static void send_access(int board, int is_write, uint32_t offset, uint32_t value) {
  uint8_t access[] = {is_write, offset, offset >> 8, value, value >> 8, value >> 16, value >> 24};
  if (send(board, access, sizeof access, MSG_NOSIGNAL) != sizeof access) fail("simulated board");
}

static void write_simulated(void *board, uint32_t offset, uint32_t value) {
  send_access(*(int *)board, 1, offset, value);
}

static uint32_t read_simulated(void *board, uint32_t offset) {
  uint8_t word[4];
  send_access(*(int *)board, 0, offset, 0);
  if (recv(*(int *)board, word, 4, MSG_WAITALL) != 4) fail("simulated board");
  return word[0] | word[1] << 8 | word[2] << 16 | (uint32_t)word[3] << 24;
}

static elm_bus open_bus(const char *path, off_t address) {
  static int device;
  struct stat file;
  if (stat(path, &file)) fail(path);
  if (S_ISSOCK(file.st_mode)) {
    struct sockaddr_un board = {.sun_family = AF_UNIX};
    strncpy(board.sun_path, path, sizeof board.sun_path - 1);
    device = socket(AF_UNIX, SOCK_STREAM, 0);
    if (connect(device, (struct sockaddr *)&board, sizeof board)) fail(path);
    return (elm_bus){read_simulated, write_simulated, &device};
  }
  if ((device = open(path, O_RDWR | O_SYNC)) < 0) fail(path);
  void *base = mmap(NULL, 0x1000, PROT_READ | PROT_WRITE, MAP_SHARED, device, address);
  if (base == MAP_FAILED) fail(path);
  return elm_mapped_bus(base);
}

static elm_status run(const elm_bus *bus, const elm_test *test) {
  const elm_network *network = &test->network;
  elm_status status = elm_load(bus, network, 0);
  if (status == ELM_OK && ELM_READBACK) status = elm_verify(bus, network, 0);
  if (status == ELM_OK) status = elm_start(bus, network, 0);
  for (uint32_t i = 0; status == ELM_OK && i < test->count; i++) {
    int64_t outputs[ELM_OUTPUTS];
    const int64_t *right = test->outputs + i * network->outputs;
    status = elm_infer(bus, network, test->inputs + i * network->inputs, outputs);
    if (status == ELM_OK && memcmp(outputs, right, network->outputs * sizeof *right))
      status = ELM_MISMATCH;
  }
  return status;
}

int main(int argc, char **argv) {
  if (argc < 2 || (argc < 3 && !strcmp(argv[1], "/dev/mem")))
    return fputs("Usage: self_test DEVICE [ADDRESS]\n", stderr), 2;
  elm_bus bus = open_bus(argv[1], argc > 2 ? strtoll(argv[2], NULL, 0) : 0);
  elm_status status = elm_init(&bus);
  unsigned passed = 0;
  for (size_t i = 0; status == ELM_OK && i < sizeof elm_tests / sizeof *elm_tests; i++) {
    status = run(&bus, &elm_tests[i]);
    passed += elm_tests[i].count;
  }
  if (status != ELM_OK) return fprintf(stderr, "Failed with elm_status %d.\n", (int)status), 1;
  printf("%u vectors passed.\n", passed);
  return 0;
}
