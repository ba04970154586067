int launch(int blocks) {
  int unused;
  return blocks * threads;
}
int stop(void) {
  int spare;
  return 0;
}
