// The argument of the kernels that test the emulator itself.
#pragma once

struct Planted {
  float *data;
  int offset;
  int faulty;
};
