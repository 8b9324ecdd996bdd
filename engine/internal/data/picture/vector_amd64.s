//go:build !noasm

#include "go_asm.h"
#include "textflag.h"

#define CONSTANT(value, to) \
	MOVL         $value, AX; \
	VMOVD        AX, X0;     \
	VPBROADCASTD X0, to

// STORE writes eight weighted sums as bytes. Y15 holds a half.
#define STORE(sums, lower, to) \
	VPADDD       Y15, sums, sums;               \
	VPSRLD       $const_weightBits, sums, sums; \
	VEXTRACTI128 $1, sums, X14;                 \
	VPACKUSDW    X14, lower, lower;             \
	VPACKUSWB    lower, lower, lower;           \
	VMOVQ        lower, to

// WEIGH adds eight bytes times their weights to sums.
#define WEIGH(bytes, weights, sums) \
	VPMOVZXBD bytes, Y14;        \
	VPMULLD   weights, Y14, Y14; \
	VPADDD    Y14, sums, sums

// func blendRowsAVX2(line *byte, groups int, rows *byte, rowBytes int, weights []uint32)
TEXT ·blendRowsAVX2(SB), NOSPLIT, $0-56
	MOVQ line+0(FP), DI
	MOVQ groups+8(FP), CX
	MOVQ rows+16(FP), SI
	MOVQ rowBytes+24(FP), DX
	MOVQ weights_base+32(FP), R8
	MOVQ weights_len+40(FP), R9
	CONSTANT(const_half, Y15)

group:
	VPXOR Y0, Y0, Y0
	VPXOR Y1, Y1, Y1
	MOVQ  SI, BX
	XORQ  AX, AX

row:
	VPBROADCASTD (R8)(AX*4), Y2
	WEIGH((BX), Y2, Y0)
	WEIGH(8(BX), Y2, Y1)
	ADDQ DX, BX
	INCQ AX
	CMPQ AX, R9
	JLT  row

	STORE(Y0, X0, (DI))
	STORE(Y1, X1, 8(DI))
	ADDQ $16, SI
	ADDQ $16, DI
	DECQ CX
	JNZ  group
	VZEROUPPER
	RET

// PIXEL adds eight more taps of a group's next pixel, whose weights are at R10.
#define PIXEL(index, sums) \
	MOVL (4*index)(R8), AX;         \
	WEIGH((R11)(AX*1), (R10), sums); \
	LEAQ (R10)(DX*4), R10

// func applyAVX2(to *byte, groups int, from *byte, firsts *int32, weights *uint32, stride int)
TEXT ·applyAVX2(SB), NOSPLIT, $0-48
	MOVQ to+0(FP), DI
	MOVQ groups+8(FP), CX
	MOVQ from+16(FP), SI
	MOVQ firsts+24(FP), R8
	MOVQ weights+32(FP), R9
	MOVQ stride+40(FP), DX
	CONSTANT(const_half, Y15)

group:
	VPXOR Y0, Y0, Y0; VPXOR Y1, Y1, Y1; VPXOR Y2, Y2, Y2; VPXOR Y3, Y3, Y3
	VPXOR Y4, Y4, Y4; VPXOR Y5, Y5, Y5; VPXOR Y6, Y6, Y6; VPXOR Y7, Y7, Y7
	XORQ  BX, BX

taps:
	LEAQ (R9)(BX*4), R10
	LEAQ (SI)(BX*1), R11
	PIXEL(0, Y0); PIXEL(1, Y1); PIXEL(2, Y2); PIXEL(3, Y3)
	PIXEL(4, Y4); PIXEL(5, Y5); PIXEL(6, Y6); PIXEL(7, Y7)
	ADDQ $8, BX
	CMPQ BX, DX
	JLT  taps

	// Each pixel's lanes are added up, into a lane of its own.
	VPHADDD    Y1, Y0, Y0
	VPHADDD    Y3, Y2, Y2
	VPHADDD    Y5, Y4, Y4
	VPHADDD    Y7, Y6, Y6
	VPHADDD    Y2, Y0, Y0
	VPHADDD    Y6, Y4, Y4
	VPERM2I128 $0x21, Y4, Y0, Y1
	VPBLENDD   $0xf0, Y4, Y0, Y0
	VPADDD     Y1, Y0, Y0
	STORE(Y0, X0, (DI))

	LEAQ 32(R10), R9
	SHLQ $2, BX
	SUBQ BX, R9
	ADDQ $32, R8
	ADDQ $8, DI
	DECQ CX
	JNZ  group
	VZEROUPPER
	RET

// interleave takes four reds, four greens and four blues to four pixels.
DATA interleave<>+0(SB)/8, $0x0602090501080400
DATA interleave<>+8(SB)/8, $0xffffffff0b07030a
GLOBL interleave<>(SB), RODATA|NOPTR, $16

// func fromYCbCrAVX2(to *byte, groups int, y, cb, cr *byte)
// Its factors are those of JFIF, in units of 2^-16, as image/color has them.
TEXT ·fromYCbCrAVX2(SB), NOSPLIT, $0-40
	MOVQ to+0(FP), DI
	MOVQ groups+8(FP), CX
	MOVQ y+16(FP), R8
	MOVQ cb+24(FP), R9
	MOVQ cr+32(FP), R10
	CONSTANT(0x10101, Y8)
	CONSTANT(128, Y9)
	CONSTANT(91881, Y10)
	CONSTANT(22554, Y11)
	CONSTANT(46802, Y12)
	CONSTANT(116130, Y13)
	VBROADCASTI128 interleave<>(SB), Y14
	XORQ BX, BX

group:
	VPMOVZXBD (R8)(BX*8), Y0
	VPMOVZXBD (R9)(BX*8), Y1
	VPMOVZXBD (R10)(BX*8), Y2
	VPMULLD   Y8, Y0, Y0
	VPSUBD    Y9, Y1, Y1
	VPSUBD    Y9, Y2, Y2
	VPMULLD   Y10, Y2, Y3
	VPADDD    Y0, Y3, Y3  // red
	VPMULLD   Y13, Y1, Y5
	VPADDD    Y0, Y5, Y5  // blue
	VPMULLD   Y11, Y1, Y1
	VPMULLD   Y12, Y2, Y2
	VPSUBD    Y1, Y0, Y4
	VPSUBD    Y2, Y4, Y4  // green
	VPSRAD    $16, Y3, Y3
	VPSRAD    $16, Y4, Y4
	VPSRAD    $16, Y5, Y5
	VPACKSSDW Y4, Y3, Y3
	VPACKSSDW Y5, Y5, Y5
	VPACKUSWB Y5, Y3, Y3
	VPSHUFB   Y14, Y3, Y3

	VEXTRACTI128 $1, Y3, X4
	VMOVDQU      X3, (DI)
	VMOVQ        X4, 12(DI)
	VPEXTRD      $2, X4, 20(DI)
	ADDQ         $24, DI
	INCQ         BX
	CMPQ         BX, CX
	JLT          group
	VZEROUPPER
	RET
