/* Preloaded into servers that have no setting for their address, so that they too listen on loopback alone. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <netinet/in.h>

int bind(int socket, __CONST_SOCKADDR_ARG address, socklen_t length) {
    int (*next)(int, const void *, socklen_t) = dlsym(RTLD_NEXT, "bind");
    struct sockaddr_in own;
    if (address.__sockaddr__->sa_family != AF_INET || address.__sockaddr_in__->sin_addr.s_addr != INADDR_ANY)
        return next(socket, address.__sockaddr__, length);
    own = *address.__sockaddr_in__;
    own.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    return next(socket, &own, length);
}
