/* cuBLAS and cuDNN, loaded at run time so that a machine may lack them. */
#ifndef TILEWRIGHT_BENCH_GPU_PEERS_H
#define TILEWRIGHT_BENCH_GPU_PEERS_H

#include <stddef.h>

/* All on the device. A convolution's operands are its image and its weights. */
typedef struct PeerBuffers {
  void* operands[2];
  void* result;
  void* workspace;
  size_t workspace_bytes;
} PeerBuffers;

typedef struct Peer {
  const char* name;
  int ways;
  /* Starts one of its ways to do the work, on the default stream. Returns 0 if it has that one. */
  int (*start)(int way, const PeerBuffers* buffers);
} Peer;

/* `words` are "conv CHANNELS FILTERS SIZE KERNEL STRIDE", or "f32", "tf32" or "f16" and then
   "ROWS DEPTH COLUMNS". A peer that cannot be loaded has no ways. */
Peer find_peer(char* const* words);

#endif
