// Prints threads, registers, shared bytes and resident blocks, for the device that the arguments describe.
#include <cuda_occupancy.h>
#include <stdio.h>
#include <stdlib.h>

#include <initializer_list>

int main(int argc, char **argv) {
  cudaOccDeviceProp device;
  device.computeMajor = atoi(argv[1]), device.computeMinor = atoi(argv[2]);
  device.maxThreadsPerMultiprocessor = atoi(argv[3]), device.sharedMemPerMultiprocessor = atoi(argv[4]);
  device.reservedSharedMemPerBlock = atoi(argv[5]), device.sharedMemPerBlockOptin = atoi(argv[4]) - atoi(argv[5]);
  device.maxThreadsPerBlock = 1024, device.regsPerBlock = device.regsPerMultiprocessor = 65536;
  device.warpSize = 32, device.sharedMemPerBlock = 48 << 10, device.numSms = 1;
  for (int threads : {1, 32, 96, 200, 256, 640, 1024})
    for (int registers : {8, 33, 64, 100, 255})
      for (int shared : {0, 100, 5000, 16384, 49152}) {
        cudaOccFuncAttributes kernel;
        cudaOccDeviceState state;
        cudaOccResult result;
        kernel.maxThreadsPerBlock = 1024, kernel.numRegs = registers, kernel.numBlockBarriers = 1;
        if (cudaOccMaxActiveBlocksPerMultiprocessor(&result, &device, &kernel, &state, threads, shared)) return 1;
        printf("%d %d %d %d\n", threads, registers, shared, result.activeBlocksPerMultiprocessor);
      }
}
