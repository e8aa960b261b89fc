typedef struct { float scale; int offset; } Affine;
