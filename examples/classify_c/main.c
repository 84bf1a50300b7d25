#include <inferry/inferry.h>
#include <stdio.h>

int main(int count, char** arguments) {
  if (count != 3) {
    fputs("usage: classify MODEL PICTURE\n", stderr);
    return 2;
  }
  inferry_model* model = NULL;
  inferry_result* result = NULL;
  const inferry_picture picture = {.path = arguments[2]};
  inferry_error* error = inferry_model_load(arguments[1], NULL, &model);
  if (!error) error = inferry_model_predict(model, &picture, 1, "{\"top_k\": 3}", &result);

  const inferry_error* failure = error ? error : inferry_result_error(result);
  const int status = failure != NULL;
  if (failure) fprintf(stderr, "%s\n", inferry_error_message(failure));
  const inferry_item* item = NULL;
  for (size_t i = 0; !failure && (item = inferry_result_item(result, i)); ++i)
    printf("%.3f %s\n", item->score, item->text);

  inferry_error_free(error);
  inferry_result_free(result);
  inferry_model_free(model);
  return status;
}
