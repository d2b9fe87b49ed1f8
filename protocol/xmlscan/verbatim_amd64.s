#include "textflag.h"

#define REPEAT(name, eight) \
	DATA name<>+0(SB)/8, $eight \
	DATA name<>+8(SB)/8, $eight \
	GLOBL name<>(SB), RODATA|NOPTR, $16

REPEAT(spaces, 0x2020202020202020)
REPEAT(tabs, 0x0909090909090909)
REPEAT(lineFeeds, 0x0a0a0a0a0a0a0a0a)
REPEAT(ampersands, 0x2626262626262626)
REPEAT(closers, 0x3e3e3e3e3e3e3e3e)
REPEAT(twos, 0x0202020202020202)

// func verbatimBlocks(s string) int
TEXT ·verbatimBlocks(SB), NOSPLIT, $0-24
	MOVQ  s_base+0(FP), SI
	MOVQ  s_len+8(FP), CX
	LEAQ  -16(CX), DX        // where the last block starts
	XORQ  AX, AX
	MOVOU spaces<>(SB), X8
	MOVOU tabs<>(SB), X9
	MOVOU lineFeeds<>(SB), X10
	MOVOU ampersands<>(SB), X11
	MOVOU closers<>(SB), X12
	MOVOU twos<>(SB), X13

block:
	MOVOU    (SI)(AX*1), X0
	MOVO     X8, X1
	PCMPGTB  X0, X1          // signed, so a control character or beyond ASCII
	MOVO     X0, X2
	PCMPEQB  X9, X2
	MOVO     X0, X3
	PCMPEQB  X10, X3
	POR      X3, X2
	PANDN    X1, X2          // but no tab or line feed
	MOVO     X0, X3
	PCMPEQB  X11, X3
	POR      X3, X2          // or &
	POR      X13, X0
	PCMPEQB  X12, X0
	POR      X0, X2          // or < or >, which differ in one bit
	PMOVMSKB X2, BX
	TESTL    BX, BX
	JNZ      found
	CMPQ     AX, DX
	JEQ      none
	ADDQ     $16, AX
	CMPQ     AX, DX
	CMOVQGT  DX, AX          // the last block may overlap the one before
	JMP      block

found:
	BSFL BX, BX
	ADDQ BX, AX
	MOVQ AX, ret+16(FP)
	RET

none:
	MOVQ CX, ret+16(FP)
	RET
