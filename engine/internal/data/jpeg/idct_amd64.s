//go:build !noasm

#include "textflag.h"

#define ROOT2 Y12
#define ROTATION Y13
#define DIFFERENCE Y14
#define SUM Y15

#define LOAD(row, to) \
	VPMOVSXWD (16*row)(SI), to; \
	VCVTDQ2PS to, to;           \
	VMULPS    (32*row)(BX), to, to

// BUTTERFLY sets plus to a + b, and minus to a - b. Only minus may be a or b.
#define BUTTERFLY(a, b, plus, minus) \
	VADDPS b, a, plus; \
	VSUBPS b, a, minus

// INVERSE is inverseDCT on Y0 to Y7, in eight lanes.
#define INVERSE \
	BUTTERFLY(Y0, Y4, Y8, Y4);  /* outer, inner */   \
	BUTTERFLY(Y2, Y6, Y0, Y6);  /* wide */           \
	VMULPS ROOT2, Y6, Y6;                            \
	VSUBPS Y0, Y6, Y6;          /* narrow */         \
	BUTTERFLY(Y8, Y0, Y9, Y8);  /* even0, even3 */   \
	BUTTERFLY(Y4, Y6, Y10, Y11); /* even1, even2 */  \
	BUTTERFLY(Y1, Y7, Y0, Y1);  /* sum17, less17 */  \
	BUTTERFLY(Y5, Y3, Y2, Y3);  /* sum53, less53 */  \
	VADDPS Y3, Y1, Y4;                               \
	VMULPS ROTATION, Y4, Y4;    /* turned */         \
	BUTTERFLY(Y0, Y2, Y7, Y5);  /* odd0 */           \
	VMULPS SUM, Y3, Y3;                              \
	VSUBPS Y3, Y4, Y6;                               \
	VSUBPS Y7, Y6, Y6;          /* odd1 */           \
	VMULPS ROOT2, Y5, Y5;                            \
	VSUBPS Y6, Y5, Y5;          /* odd2 */           \
	VMULPS DIFFERENCE, Y1, Y1;                       \
	VSUBPS Y1, Y4, Y4;                               \
	VSUBPS Y5, Y4, Y4;          /* odd3 */           \
	BUTTERFLY(Y9, Y7, Y0, Y7);                       \
	BUTTERFLY(Y10, Y6, Y1, Y6);                      \
	BUTTERFLY(Y11, Y5, Y2, Y5);                      \
	BUTTERFLY(Y8, Y4, Y3, Y4)

// QUARTERS transposes the two squares of 4 x 4 that four rows hold.
#define QUARTERS(a, b, c, d) \
	VUNPCKLPS b, a, Y8;   \
	VUNPCKHPS b, a, Y9;   \
	VUNPCKLPS d, c, Y10;  \
	VUNPCKHPS d, c, Y11;  \
	VUNPCKLPD Y10, Y8, a; \
	VUNPCKHPD Y10, Y8, b; \
	VUNPCKLPD Y11, Y9, c; \
	VUNPCKHPD Y11, Y9, d

// SWAP exchanges the upper half of a with the lower half of b.
#define SWAP(a, b) \
	VPERM2F128 $0x20, b, a, Y8; \
	VPERM2F128 $0x31, b, a, b;  \
	VMOVAPS    Y8, a

// STORE writes two rows as bytes. Y8 holds 255.
#define STORE(a, b) \
	VMINPS       Y8, a, a;       \
	VMINPS       Y8, b, b;       \
	VCVTTPS2DQ   a, a;           \
	VCVTTPS2DQ   b, b;           \
	VPACKSSDW    b, a, Y9;       \
	VEXTRACTI128 $1, Y9, X10;    \
	VPACKUSWB    X10, X9, X9;    \
	VPSHUFD      $0xd8, X9, X9;  \
	VMOVQ        X9, (DI);       \
	VMOVHPS      X9, (DI)(CX*1); \
	LEAQ         (DI)(CX*2), DI

// func transformAVX2(to *byte, stride int, b *block, scales *[blockLen]float32, factors *[6]float32)
TEXT ·transformAVX2(SB), NOSPLIT, $0-40
	MOVQ to+0(FP), DI
	MOVQ stride+8(FP), CX
	MOVQ b+16(FP), SI
	MOVQ scales+24(FP), BX
	MOVQ factors+32(FP), AX
	VBROADCASTSS 0(AX), ROOT2
	VBROADCASTSS 4(AX), ROTATION
	VBROADCASTSS 8(AX), DIFFERENCE
	VBROADCASTSS 12(AX), SUM

	LOAD(0, Y0); LOAD(1, Y1); LOAD(2, Y2); LOAD(3, Y3)
	LOAD(4, Y4); LOAD(5, Y5); LOAD(6, Y6); LOAD(7, Y7)
	INVERSE
	QUARTERS(Y0, Y1, Y2, Y3)
	QUARTERS(Y4, Y5, Y6, Y7)
	SWAP(Y0, Y4); SWAP(Y1, Y5); SWAP(Y2, Y6); SWAP(Y3, Y7)

	VBROADCASTSS 16(AX), Y8
	VADDPS       Y8, Y0, Y0
	INVERSE
	VBROADCASTSS 20(AX), Y8
	STORE(Y0, Y1); STORE(Y2, Y3); STORE(Y4, Y5); STORE(Y6, Y7)
	VZEROUPPER
	RET
