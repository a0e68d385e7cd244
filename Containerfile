# podman build -t REGISTRY/sliceward:VERSION .    (docker also needs -f Containerfile)
FROM docker.io/library/debian:12-slim AS build
# The image gets this stage's libraries, so they must have their security fixes.
RUN apt-get update && apt-get upgrade -y && apt-get install -y --no-install-recommends make ca-certificates
WORKDIR /src
COPY . .
RUN make deps && make -j"$(nproc)" rootfs ROOTFS=/rootfs

FROM scratch
LABEL org.opencontainers.image.title=sliceward org.opencontainers.image.licenses=Apache-2.0
COPY --from=build /rootfs /
USER 65532:65532
EXPOSE 8443 8080
ENTRYPOINT ["/usr/bin/sliceward"]
CMD ["serve"]
