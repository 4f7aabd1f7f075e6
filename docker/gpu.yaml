# Gives the gpu worker this host's NVIDIA cards: docker compose -f docker-compose.yaml -f docker/gpu.yaml up
services:
  gpu-worker:
    image: imgsearch-cuda
    build:
      context: .
      args:
        CUDA: "yes"
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: all
              capabilities: [gpu]
