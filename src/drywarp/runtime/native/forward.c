// What every stand-in shares. It knows nothing of HIP or CUDA: it sends the emulator the name of a call and the
// raw words of its arguments, then carries out orders until one gives the result. client.py is the other end.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

typedef uint64_t Word;
enum { WORDS = 19, WINDOW_SIZE = 4 << 20, PATIENCE_SECONDS = 10, MOST_CONFIGURATIONS = 16, HABITS = 61 };
enum { INVALID_CONFIGURATION = 9, MISSING_CONFIGURATION = 52, UNKNOWN_ERROR = 999 };
enum { RETURN, READ, WRITE, GATHER, MAP, UNMAP, KEEP, PRINT, LOOK_UP, CALL_BACK };
enum { UNANSWERED = 1, CALLBACK_STUCK = 2, LOST = 4, GATHERED = 8 };

// The words are the six argument registers, the return address, and the start of the caller's stack.
typedef struct { Word words[WORDS]; uint32_t thread; uint16_t forks, flags; char library[24], name[72]; } Call;
typedef struct { Word verb, a, b, c, d; } Order;
typedef struct { Word grid[2], block[2], shared, stream; } Configuration;
// A launch whose first word names its kernel gathers unasked the next time, which saves a round trip.
typedef struct { const char *name; Word first, index, count; uint32_t sizes[32]; } Habit;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct sockaddr_un server = {AF_UNIX};
static int channel = -1, file = -1, is_lost, is_healthy, forks, thread_count, has_callback;
static ino_t channel_id;
static char *window;  // the start of `file`, through which all data passes
static Call *history;
static size_t history_size, history_sent;
static Habit habits[HABITS];
static pthread_t callback_thread;
static Order callback;
static __thread int thread, is_callback, depth;
static __thread Configuration configurations[MOST_CONFIGURATIONS];

static int tell(const void *message, size_t size) {
  ssize_t sent;
  while ((sent = send(channel, message, size, MSG_NOSIGNAL)) < 0 && errno == EINTR) {}
  return sent == (ssize_t)size;
}

static int hear(void *message, size_t size, int *descriptor) {
  union { struct cmsghdr header; char room[CMSG_SPACE(sizeof(int))]; } control;
  struct iovec data = {message, size};
  struct msghdr whole = {.msg_iov = &data, .msg_iovlen = 1, .msg_control = &control, .msg_controllen = sizeof control};
  ssize_t heard;
  while ((heard = recvmsg(channel, &whole, MSG_CMSG_CLOEXEC)) < 0 && errno == EINTR) {}
  if (heard > 0 && descriptor && whole.msg_controllen) memcpy(descriptor, CMSG_DATA(&control.header), sizeof(int));
  return heard == (ssize_t)size;
}

static ino_t id_of(int descriptor) {
  struct stat status;
  return fstat(descriptor, &status) ? 0 : status.st_ino;
}

static int join(void) {
  char greeting;
  channel = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
  channel_id = id_of(channel);
  int failed;
  while ((failed = connect(channel, (struct sockaddr *)&server, sizeof server)) && errno == EINTR) {}
  if (failed || !hear(&greeting, 1, &file)) return 0;
  window = mmap(0, WINDOW_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  return window != MAP_FAILED && !madvise(window, WINDOW_SIZE, MADV_DONTFORK);
}

// The window starts with the arguments' sizes, and they are put after those.
static Word gather(char **arguments, Word count) {
  const uint32_t *sizes = (uint32_t *)window;
  char *end = (char *)(sizes + count);
  for (Word n = 0; n < count; end += sizes[n++]) memcpy(end, arguments[n], sizes[n]);
  return 0;
}

static void learn(const char *name, const Word *words, Order order) {
  Habit habit = {name, words[0], 1, order.b};
  while (habit.index < WORDS && words[habit.index] != order.a) habit.index++;
  if (habit.index == WORDS || habit.count * sizeof *habit.sizes > sizeof habit.sizes) return;
  memcpy(habit.sizes, window, habit.count * sizeof *habit.sizes);
  habits[words[0] % HABITS] = habit;
}

static int anticipate(const char *name, const Word *words) {
  const Habit *habit = &habits[words[0] % HABITS];
  if (habit->name != name || habit->first != words[0] || !words[habit->index]) return 0;
  memcpy(window, habit->sizes, sizeof habit->sizes);
  gather((char **)words[habit->index], habit->count);
  return GATHERED;
}

static Word map(void *address, Word size, Word offset) {
  void *mapped = mmap(address, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, offset);
  if (mapped == address) return !madvise(mapped, size, MADV_DONTFORK);
  if (mapped != MAP_FAILED) munmap(mapped, size);
  return 0;
}

static void *call_back(void *unused) {
  is_callback = 1;
  ((void (*)(Word, Word, Word))callback.a)(callback.b, callback.c, callback.d);
  return 0;
}

// A host function has a thread of its own, as it may need a lock that its caller holds. The next call waits for it.
static int await_callback(void) {
  struct timespec deadline;
  clock_gettime(CLOCK_REALTIME, &deadline);
  deadline.tv_sec += PATIENCE_SECONDS;
  has_callback = 0;
  return !pthread_timedjoin_np(callback_thread, 0, &deadline);
}

// Going through the kernel makes a bad pointer an error, and not a crash.
static Word obey(Order order) {
  switch (order.verb) {
    case READ: return pwrite(file, (void *)order.a, order.b, 0);
    case WRITE: return pread(file, (void *)order.a, order.b, 0);
    case GATHER: return gather((char **)order.a, order.b);
    case MAP: return map((void *)order.a, order.b, order.c);
    case UNMAP: return munmap((void *)order.a, order.b);
    case KEEP: return (Word)strdup(window);
    case PRINT: return fwrite(window, 1, order.a, stdout) + fflush(stdout);
    case LOOK_UP: return (Word)dlsym(dlopen(window, RTLD_LAZY), window + order.a);
    case CALL_BACK: return callback = order, has_callback = !pthread_create(&callback_thread, 0, call_back, 0);
    default: return 0;
  }
}

static int converse(Call *call, const char *name, Word *result) {
  if (channel < 0 && !join()) return 0;
  if (id_of(channel) != channel_id) return 0;  // the program has closed it
  while (history_sent < history_size)
    if (!tell(&history[history_sent++], sizeof *call)) return 0;
  if (has_callback && !await_callback()) call->flags |= CALLBACK_STUCK;
  call->flags |= anticipate(name, call->words);
  if (!tell(call, sizeof *call)) return 0;
  if (call->flags & UNANSWERED) return *result = 0, 1;
  for (Order order; hear(&order, sizeof order, 0);) {
    if (order.verb == RETURN) return *result = order.a, is_healthy = order.b, 1;
    if (order.verb == GATHER && order.c) learn(name, call->words, order);
    Word answer = obey(order);
    if (!tell(&answer, sizeof answer)) break;
  }
  return 0;
}

// The program may ignore its errors, so drywarp has to hear of this, if it is still there.
static void give_up(Call *call) {
  Word ignored;
  fprintf(stderr, "drywarp: the emulator is out of reach, so %s and all later calls fail\n", call->name);
  is_lost = 1;
  call->flags = LOST;
  if (join() && tell(call, sizeof *call)) hear(&ignored, sizeof ignored, 0);
}

static Call describe(const Word *words, const char *library, const char *name, int flags) {
  if (!thread) thread = ++thread_count;
  Call call = {.thread = thread, .forks = forks, .flags = flags};
  memcpy(call.words, words, sizeof call.words);
  strncpy(call.library, library, sizeof call.library - 1);
  strncpy(call.name, name, sizeof call.name - 1);
  return call;
}

static Word forward(const Word *words, const char *library, const char *name, int only_waits) {
  enum { NOT_PERMITTED = 800 };
  if (is_callback) return NOT_PERMITTED;
  int saved = errno, cancels;
  Word result = UNKNOWN_ERROR;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancels);
  pthread_mutex_lock(&lock);
  Call call = describe(words, library, name, only_waits && is_healthy ? UNANSWERED : 0);
  if (!is_lost && !converse(&call, name, &result)) give_up(&call);
  pthread_mutex_unlock(&lock);
  pthread_setcancelstate(cancels, 0);
  errno = saved;
  return result;
}

Word drywarp_call(const Word *words, const char *library, const char *name) {
  return forward(words, library, name, 0);
}

// All work has ended by the time that its call returns, so waiting for the device needs no answer.
Word drywarp_wait(const Word *words, const char *library, const char *name) {
  return forward(words, library, name, 1);
}

// For calls whose result is a string, which the program will read even if the emulator is gone.
const char *drywarp_text(const Word *words, const char *library, const char *name) {
  Word text = drywarp_call(words, library, name);
  return text > UNKNOWN_ERROR ? (const char *)text : "unknown error";
}

// Registrations wait for the first real call, so a program that makes none costs nothing, and a child of fork
// can send them again. The first argument serves as the handle.
Word drywarp_remember(const Word *words, const char *library, const char *name) {
  pthread_mutex_lock(&lock);
  if (!(history_size & (history_size - 1))) history = realloc(history, (2 * history_size + 1) * sizeof *history);
  if (!history) abort();
  memset(habits, 0, sizeof habits);  // another kernel may now have the address
  history[history_size++] = describe(words, library, name, UNANSWERED);
  pthread_mutex_unlock(&lock);
  return words[0];
}

// The host may use a HIP __managed__ variable before any call, so it lives where its first value does.
Word drywarp_manage(const Word *words, const char *library, const char *name) {
  *(Word *)words[1] = words[2];
  return drywarp_remember(words, library, name);
}

// The two halves of <<<...>>>. A dim3 is passed in two words.
Word drywarp_push(const Configuration *configuration) {
  if (depth == MOST_CONFIGURATIONS) return INVALID_CONFIGURATION;
  configurations[depth++] = *configuration;
  return 0;
}

Word drywarp_pop(void **results) {
  if (!depth) return MISSING_CONFIGURATION;
  const Configuration *configuration = &configurations[--depth];
  memcpy(results[0], configuration->grid, 3 * sizeof(uint32_t));
  memcpy(results[1], configuration->block, 3 * sizeof(uint32_t));
  memcpy(results[2], &configuration->shared, sizeof(Word));
  memcpy(results[3], &configuration->stream, sizeof(Word));
  return 0;
}

static void before_fork(void) { pthread_mutex_lock(&lock); }
static void in_parent(void) { pthread_mutex_unlock(&lock); }

static void in_child(void) {
  if (channel >= 0 && id_of(channel) == channel_id) close(channel), close(file);
  forks += channel >= 0;
  channel = file = -1;
  history_sent = has_callback = is_lost = is_healthy = 0;
  pthread_mutex_unlock(&lock);
}

__attribute__((constructor)) static void start(void) {
  const char *folder = getenv("DRYWARP_RUN");
  snprintf(server.sun_path, sizeof server.sun_path, "%s/socket", folder ? folder : "");
  pthread_atfork(before_fork, in_parent, in_child);
}
