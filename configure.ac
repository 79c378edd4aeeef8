AC_PREREQ([2.71])
AC_INIT([rowtap], [0.2.0])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_SRCDIR([core/stream/stream.h])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar -Wall])
AM_SILENT_RULES([yes])

dnl Autoconf cleans up with `rm -f core`, meaning a core dump, and stumbles over the folder.
rm() {
  for word; do shift; test "$word" = core || set -- "$@" "$word"; done
  command rm "$@"
}

AC_PROG_CC
AC_PROG_CXX

dnl ROWTAP_NEED_COMPILER(LANGUAGE, VARIABLE)
AC_DEFUN([ROWTAP_NEED_COMPILER], [
  AC_LANG_PUSH([$1])
  AC_COMPILE_IFELSE([AC_LANG_SOURCE([[
#if __GNUC__ < 16 && __clang_major__ < 19
#error too old
#endif
int enough;]])], [],
    [AC_MSG_ERROR([${$2} is too old: set $2 to GCC 16 or Clang 19, or a later one])])
  AC_LANG_POP([$1])])
ROWTAP_NEED_COMPILER([C], [CC])
ROWTAP_NEED_COMPILER([C++], [CXX])

: "${ARFLAGS=cr}"
AC_SUBST([ARFLAGS])
AM_PROG_AR
AC_SUBST([ARFLAGS], [cr])
AC_PROG_RANLIB
PKG_PROG_PKG_CONFIG

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat compiler warnings as errors])])
AS_IF([test "$enable_werror" = yes], [AC_SUBST([WERROR], [-Werror])])

PKG_CHECK_MODULES([CORE], [jansson libpcre2-8 libdeflate libzstd openssl libxxhash])
PKG_CHECK_MODULES([NCURSES], [ncursesw])
PKG_CHECK_MODULES([MONGOC], [libmongoc-1.0], [], [PKG_CHECK_MODULES([MONGOC], [mongoc2])])

AC_ARG_WITH([mysql-config],
  [AS_HELP_STRING([--with-mysql-config=PATH], [the mysql_config of the client library to use])],
  [MYSQL_CONFIG=$withval], [AC_PATH_PROGS([MYSQL_CONFIG], [mysql_config mariadb_config])])
AS_IF([MYSQL_CFLAGS=$("$MYSQL_CONFIG" --include) && MYSQL_LIBS=$("$MYSQL_CONFIG" --libs)], [],
  [AC_MSG_ERROR([no MySQL client library: install default-libmysqlclient-dev])])
AC_SUBST([MYSQL_LIBS])

dnl ROWTAP_OPTIONAL(NAME, MODULES, WHAT): defines HAVE_NAME, or leaves WHAT out of the build.
AC_DEFUN([ROWTAP_OPTIONAL], [
  PKG_CHECK_MODULES([$1], [$2], [have_$1=yes], [have_$1=no])
  AS_IF([test "$have_$1" = yes],
    [AC_DEFINE([HAVE_$1], [1], [Define to build $3.])
     optional_cflags="$optional_cflags ${$1_CFLAGS}"
     optional_report="$optional_report
  built in: $3"],
    [optional_report="$optional_report
  left out: $3 (needs $2)"])
  AM_CONDITIONAL([HAVE_$1], [test "$have_$1" = yes])])

ROWTAP_OPTIONAL([CMOCKA], [cmocka], [the unit tests])
ROWTAP_OPTIONAL([CURL], [libcurl], [the ClickHouse and HDFS sinks])
ROWTAP_OPTIONAL([LIBEVENT], [libevent libevent_pthreads], [metrics])
ROWTAP_OPTIONAL([RDKAFKA], [rdkafka], [the Kafka sink])
ROWTAP_OPTIONAL([CANAL], [libprotobuf-c libevent libevent_pthreads], [the Canal sink])
AC_PATH_PROG([PROTOC_C], [protoc-c])
AS_IF([test "$have_CANAL" = yes && test -z "$PROTOC_C"],
  [AC_MSG_ERROR([libprotobuf-c is here without its compiler: install protobuf-c-compiler])])

dnl Other projects' headers are not held to this one's warnings.
LIBRARY_CFLAGS=$(echo " $CORE_CFLAGS $NCURSES_CFLAGS $MONGOC_CFLAGS $MYSQL_CFLAGS $optional_cflags" |
  sed 's/ -I/ -isystem /g')
AC_SUBST([LIBRARY_CFLAGS])

AC_CONFIG_HEADERS([config.h])
AC_CONFIG_FILES([Makefile])
AC_OUTPUT
AC_MSG_NOTICE([rowtap $PACKAGE_VERSION$optional_report])
