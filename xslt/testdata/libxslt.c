/*
 * The other side of BenchmarkAgainstLibxslt.
 *
 *   libxslt STYLESHEET DOCUMENT MILLISECONDS
 *
 * Compiles the stylesheet once. Then parses, transforms and serialises the
 * document in memory, again and again, for that long. Prints the nanoseconds
 * that one round took, a line end, and the result.
 */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include <libxml/parser.h>
#include <libxslt/transform.h>
#include <libxslt/xslt.h>
#include <libxslt/xsltutils.h>

static void require(int holds, const char *what) {
	if (!holds) {
		fprintf(stderr, "cannot %s\n", what);
		exit(1);
	}
}

static double nanoseconds(void) {
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1e9 + now.tv_nsec;
}

static char *read_file(const char *name, long *size) {
	FILE *file = fopen(name, "rb");
	require(file && fseek(file, 0, SEEK_END) == 0, "open the document");
	*size = ftell(file);
	rewind(file);
	char *text = malloc(*size);
	require(text && fread(text, *size, 1, file) == 1, "read the document");
	fclose(file);
	return text;
}

static xmlChar *transform(xsltStylesheetPtr sheet, const char *text, long size) {
	xmlDocPtr source = xmlReadMemory(text, size, NULL, NULL, XSLT_PARSE_OPTIONS | XML_PARSE_COMPACT);
	require(source != NULL, "parse the document");
	xmlDocPtr result = xsltApplyStylesheet(sheet, source, NULL);
	xmlChar *output;
	int length;
	require(result && xsltSaveResultToString(&output, &length, result, sheet) == 0, "transform the document");
	xmlFreeDoc(result);
	xmlFreeDoc(source);
	return output;
}

int main(int argc, char **argv) {
	require(argc == 4, "run without STYLESHEET DOCUMENT MILLISECONDS");
	xsltStylesheetPtr sheet = xsltParseStylesheetFile((const xmlChar *)argv[1]);
	require(sheet != NULL, "compile the stylesheet");
	long size, rounds = 0;
	char *text = read_file(argv[2], &size);
	xmlChar *output = transform(sheet, text, size); /* this round warms up */

	double start = nanoseconds(), limit = atof(argv[3]) * 1e6, elapsed;
	do {
		xmlFree(transform(sheet, text, size));
		rounds++;
	} while ((elapsed = nanoseconds() - start) < limit);
	printf("%.0f\n%s", elapsed / rounds, output);
	return 0;
}
