__kernel void multiply(float step, __global float* x) { x[get_global_id(0)] += (KIND)FACTOR * step; }
