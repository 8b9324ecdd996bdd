//go:build !noasm

#include "textflag.h"
#include "go_asm.h"

// AX setup, SI pixels, DI values, CX groups left, DX bytes between groups of values, BX pixels one row down.
// Y0, Y1: y of the even and odd lanes, in 64 bits; Y2, Y3: x. Y4: the lower row's weight; Y5: the left
// and right weights, in 16 bits each. Y6: the upper left pixel's offset. Y14, Y15: scratch.

// START puts a coordinate into all eight lanes.
#define START(first, axis, even, odd) \
	VPBROADCASTQ first, even;                  \
	VPADDQ       axis+axisSetup_odd(AX), even, odd; \
	VPADDQ       axis+axisSetup_even(AX), even, even

// LOCATE clamps a coordinate, splits it into a pixel and the weight of the next, and moves it on.
// The last pixel is reached from the one before, with a full weight.
#define LOCATE(step, axis, even, odd, pixel, weight) \
	VPSRLQ       $(const_coordinateBits-const_weightBits), even, weight; \
	VPSLLQ       $(32-const_coordinateBits+const_weightBits), odd, Y15;  \
	VPBLENDD     $0xaa, Y15, weight, weight;                \
	VPXOR        Y15, Y15, Y15;                             \
	VPMAXSD      Y15, weight, weight;                       \
	VPMINSD      axis+axisSetup_last(AX), weight, weight;   \
	VPSRLD       $const_weightBits, weight, pixel;          \
	VPMINSD      axis+axisSetup_lastPair(AX), pixel, pixel; \
	VPSLLD       $const_weightBits, pixel, Y15;             \
	VPSUBD       Y15, weight, weight;                       \
	VPBROADCASTQ step, Y15;                                 \
	VPADDQ       Y15, even, even;                           \
	VPADDQ       Y15, odd, odd

// GATHER reads four bytes for each lane.
#define GATHER(address, out) \
	VPCMPEQD   Y15, Y15, Y15; \
	VPXOR      out, out, out; \
	VPGATHERDD Y15, address, out

// ACROSS weighs a byte of left with a byte of right. The numbers say at which bit each starts.
#define ACROSS(left, leftBit, right, rightBit, out) \
	VPSRLD   $leftBit, left, out;      \
	VPSRLD   $rightBit, right, Y15;    \
	VPSLLD   $16, Y15, Y15;            \
	VPBLENDW $0xaa, Y15, out, out;     \
	VPAND    lowBytes<>(SB), out, out; \
	VPMADDWD Y5, out, out

// DOWN weighs the upper sum, in out, with the lower one, in Y14, and normalises the result.
#define DOWN(channel, out) \
	VPSUBD       out, Y14, Y14;                         \
	VPMULLD      Y4, Y14, Y14;                          \
	VPSLLD       $const_weightBits, out, out;           \
	VPADDD       Y14, out, out;                         \
	VCVTDQ2PS    out, out;                              \
	VBROADCASTSS kernelSetup_scale+4*channel(AX), Y15;  \
	VMULPS       Y15, out, out;                         \
	VBROADCASTSS kernelSetup_offset+4*channel(AX), Y15; \
	VADDPS       Y15, out, out

// COLOUR makes one channel from the four gathers, and moves each pixel to the lane it has when interleaved.
#define COLOUR(channel, out) \
	ACROSS(Y7, (8*channel), Y8, (8*channel+8), out);  \
	ACROSS(Y9, (8*channel), Y10, (8*channel+8), Y14); \
	DOWN(channel, out);                               \
	VPMOVZXBD interleaving<>+8*channel(SB), Y15;      \
	VPERMPS   out, Y15, out

// STORE writes lanes 0, 3, 6 of a, lanes 1, 4, 7 of b, and lanes 2, 5 of c.
#define STORE(a, b, c, address) \
	VBLENDPS $0x92, b, a, Y15;   \
	VBLENDPS $0x24, c, Y15, Y15; \
	VMOVUPS  Y15, address

// func warpAVX2(setup *kernelSetup, pixels *byte, values *float32, count, stepValues int, y, x, stepY, stepX int64)
TEXT ·warpAVX2(SB), NOSPLIT, $0-72
	MOVQ    setup+0(FP), AX
	MOVQ    pixels+8(FP), SI
	MOVQ    values+16(FP), DI
	MOVQ    count+24(FP), CX
	MOVQ    stepValues+32(FP), DX
	SHLQ    $2, DX
	MOVLQSX kernelSetup_rowBytes(AX), BX
	ADDQ    SI, BX
	START(y+40(FP), kernelSetup_y, Y0, Y1)
	START(x+48(FP), kernelSetup_x, Y2, Y3)

group:
	LOCATE(stepY+56(FP), kernelSetup_y, Y0, Y1, Y6, Y4)
	LOCATE(stepX+64(FP), kernelSetup_x, Y2, Y3, Y7, Y8)
	VPBROADCASTD fullWeight<>(SB), Y5
	VPSUBD       Y8, Y5, Y5
	VPSLLD       $16, Y8, Y8
	VPOR         Y8, Y5, Y5
	VPBROADCASTD kernelSetup_rowBytes(AX), Y15
	VPMULLD      Y15, Y6, Y6
	VPADDD       Y7, Y6, Y6
	CMPL         kernelSetup_channels(AX), $1
	JEQ          gray

	// Two RGB pixels are six bytes: bytes 0 to 3 and 2 to 5 cover them, and nothing beyond.
	VPADDD Y7, Y7, Y7
	VPADDD Y7, Y6, Y6
	GATHER((SI)(Y6*1), Y7)
	GATHER(2(SI)(Y6*1), Y8)
	GATHER((BX)(Y6*1), Y9)
	GATHER(2(BX)(Y6*1), Y10)
	COLOUR(0, Y11)
	COLOUR(1, Y12)
	COLOUR(2, Y13)
	STORE(Y11, Y12, Y13, (DI))
	STORE(Y13, Y11, Y12, 32(DI))
	STORE(Y12, Y13, Y11, 64(DI))
	JMP    next

gray:
	// The upper read starts at its two pixels and the lower one ends at them, so both stay inside the image.
	GATHER((SI)(Y6*1), Y7)
	GATHER(-2(BX)(Y6*1), Y9)
	ACROSS(Y7, 0, Y7, 8, Y11)
	ACROSS(Y9, 16, Y9, 24, Y14)
	DOWN(0, Y11)
	VMOVUPS Y11, (DI)

next:
	ADDQ DX, DI
	DECQ CX
	JNZ  group
	VZEROUPPER
	RET

// func prefetch(pixels []byte)
TEXT ·prefetch(SB), NOSPLIT, $0-24
	MOVQ pixels_base+0(FP), SI
	MOVQ pixels_len+8(FP), CX

line:
	PREFETCHT1 (SI)
	ADDQ       $64, SI
	SUBQ       $64, CX
	JGT        line
	RET

DATA fullWeight<>(SB)/4, $const_fullWeight
GLOBL fullWeight<>(SB), RODATA|NOPTR, $4

DATA lowBytes<>+0(SB)/8, $0x00ff00ff00ff00ff
DATA lowBytes<>+8(SB)/8, $0x00ff00ff00ff00ff
DATA lowBytes<>+16(SB)/8, $0x00ff00ff00ff00ff
DATA lowBytes<>+24(SB)/8, $0x00ff00ff00ff00ff
GLOBL lowBytes<>(SB), RODATA|NOPTR, $32

// For red, green and blue: the pixel that each lane holds, lane 0 in the lowest byte.
DATA interleaving<>+0(SB)/8, $0x0502070401060300
DATA interleaving<>+8(SB)/8, $0x0207040106030005
DATA interleaving<>+16(SB)/8, $0x0704010603000502
GLOBL interleaving<>(SB), RODATA|NOPTR, $24
