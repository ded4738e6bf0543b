# The official PostgreSQL image, with idgen and idgen_online ready for CREATE EXTENSION.
ARG PG_MAJOR=18

FROM postgres:$PG_MAJOR AS build
RUN apt-get update && apt-get install --yes --no-install-recommends \
    make g++ "postgresql-server-dev-$PG_MAJOR" libpq-dev libssl-dev
WORKDIR /usr/src/idgen
COPY . .
RUN make clean && make -j"$(nproc)" && make install DESTDIR=/staged

FROM postgres:$PG_MAJOR
COPY --from=build /staged /
