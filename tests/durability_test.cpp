#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <set>
#include <thread>

#include "checks.hpp"

TEST_SUITE_BEGIN("durability");

namespace {

namespace fs = std::filesystem;

IncrementalPCA estimator(Index rows) { return fit({.n_components = 3}, Random(1).normal(rows, 100)); }

Index count_files(const TemporaryFolder& folder) {
  return std::distance(fs::directory_iterator(folder.path()), {});
}

/// Runs `body` in a child process, and returns its exit status.
template <class Body>
int in_child(Body body) {
  const pid_t child = fork();
  if (child == 0) {
    _exit(body());
  }
  int status = 0;
  waitpid(child, &status, 0);
  return status;
}

int error_of_saving(const IncrementalPCA& pca, const fs::path& path) {
  try {
    save(pca, path);
    return 0;
  } catch (const IoError& error) {
    return error.code().value();
  }
}

}  // namespace

TEST_CASE("200 kills of a saving loop each leave a file that loads, and no pile of temporary files") {
  const TemporaryFolder folder;
  const std::array states{estimator(300), estimator(700)};
  save(states[0], folder / "job");
  Random random(2);
  std::set<fs::file_time_type> cut_saves;
  for (int kills = 0; kills < 200; ++kills) {
    const pid_t child = fork();
    REQUIRE(child >= 0);
    if (child == 0) {
      for (std::size_t i = 0;; ++i) {
        save(states.at(i % 2), folder / "job");
      }
    }
    std::this_thread::sleep_for(std::chrono::microseconds(random.integer(0, 8000)));
    kill(child, SIGKILL);
    int status = 0;
    waitpid(child, &status, 0);
    REQUIRE((WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL));
    for (const fs::directory_entry& file : fs::directory_iterator(folder.path())) {
      if (file.path().extension() == ".tmp") {
        cut_saves.insert(file.last_write_time());
      }
    }
    const std::string loaded = bytes_of(load(folder / "job").pca);
    REQUIRE((loaded == bytes_of(states[0]) || loaded == bytes_of(states[1])));
    REQUIRE(count_files(folder) <= 2);
  }
  // A temporary file outlives only a save that was cut short.
  CHECK(cut_saves.size() >= 10);
  save(states[0], folder / "job");
  CHECK(count_files(folder) == 1);
}

TEST_CASE("writers of one path take turns") {
  const TemporaryFolder folder;
  const IncrementalPCA pca = estimator(300);
  const auto keep_saving = [&] {
    for (int i = 0; i < 30; ++i) {
      save(pca, folder / "job");
      CHECK(load(folder / "job").pca.n_samples_seen() == 300);
    }
  };
  const std::jthread other(keep_saving);
  keep_saving();
}

TEST_CASE("a failed save says why and leaves the old file") {
  const TemporaryFolder folder;
  const IncrementalPCA larger = estimator(700);
  save(estimator(5), folder / "job");

  CHECK(error_of_saving(larger, folder / "missing/job") == ENOENT);
  CHECK(error_of_saving(larger, folder.path()) == EISDIR);
  CHECK(WEXITSTATUS(in_child([&] {
          const rlimit limit{10'000, 10'000};
          setrlimit(RLIMIT_FSIZE, &limit);
          return error_of_saving(larger, folder / "job");
        })) == EFBIG);
  fs::permissions(folder.path(), fs::perms{0555});
  CHECK(WEXITSTATUS(in_child([&] {
          constexpr uid_t nobody = 65534;  // root may write anywhere
          return geteuid() == 0 && setuid(nobody) != 0 ? 0 : error_of_saving(larger, folder / "job");
        })) == EACCES);
  fs::permissions(folder.path(), fs::perms::owner_all);
  CHECK(load(folder / "job").pca.n_samples_seen() == 5);
  CHECK(count_files(folder) == 1);
  CHECK_THROWS_AS(load(folder / "absent"), IoError);
  CHECK_THROWS_AS(load(folder.path()), IoError);

  std::ofstream unopened;
  CHECK_THROWS_AS(save(larger, unopened), IoError);
}

TEST_CASE("saving keeps the mode and follows a link") {
  const TemporaryFolder folder;
  const std::string long_name(250, 'x');
  fs::create_symlink(long_name, folder / "link");
  save(estimator(5), folder / "link");
  fs::permissions(folder / long_name, fs::perms{0664});
  save(estimator(9), folder / "link");
  CHECK(fs::is_symlink(folder / "link"));
  CHECK(fs::status(folder / long_name).permissions() == fs::perms{0664});
  CHECK(load(folder / long_name).pca.n_samples_seen() == 9);
}
